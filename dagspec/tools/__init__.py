"""Does the work of the commands beyond `build` and `lint`, in one folder for each."""
