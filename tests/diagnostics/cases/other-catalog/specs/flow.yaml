tasks: {load: {bash: load}}
