"""From a folder of specs to a `Project`: every name is looked up, and every id is made full."""
