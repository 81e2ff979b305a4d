"""The output folder: comparing it with a build, and bringing it up to date without ever leaving a file half written."""
