default_args: {owner: platform}
