"""From workflows to task graphs: decides where each pattern goes and what it hangs on."""
