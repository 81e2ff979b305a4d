def notify(context, channel):
    pass
