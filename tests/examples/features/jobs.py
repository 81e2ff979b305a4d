def tables(region):
    return {"names": [f"{region}_orders"]}


def copy(table):
    return table


def size():
    return "small"


def is_fine(response):
    return response.ok


def notify(context, channel="failures"):
    print(channel, context["run_id"])
