from airflow.sdk import BaseOperator
from airflow.triggers.base import BaseTrigger


class Later(BaseTrigger): ...


class Hold(BaseOperator):
    def execute(self, context):
        self.defer(trigger=Later(), method_name="execute")
