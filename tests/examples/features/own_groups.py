from dagspec_runtime.compat import EmptyOperator, TaskGroup


def checks(group_id, names):
    with TaskGroup(group_id) as group:
        for name in names:
            EmptyOperator(task_id=name)
    return group
