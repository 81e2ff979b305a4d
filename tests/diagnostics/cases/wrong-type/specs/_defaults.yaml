defaults: {retries: twice}
