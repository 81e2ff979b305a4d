vars: {bucket: data}
