"""Generated files among the other things that an Airflow imports."""

from tests.harness.projects import write_files


def test_a_dag_does_not_hide_a_namespace_package_of_its_name(airflow, tmp_path):
    write_files(tmp_path, {"warehouse_vendor/connector.py": "ANSWER = 42"})
    jobs = f"""
        import importlib
        import sys

        def load():
            sys.path.insert(0, "{tmp_path}")
            return importlib.import_module("warehouse_vendor.connector").ANSWER
    """
    flow = {"tasks": {"load": {"python": "vendor_jobs.load"}}}
    airflow.deploy({"warehouse_vendor": flow, "report": flow, "vendor_jobs.py": jobs})
    assert airflow.xcom(airflow.trigger("report"), "load") == 42
