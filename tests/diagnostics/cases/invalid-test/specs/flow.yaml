tasks:
  load:
    requires: {feed: {file: /data/feed}}
    bash: load
tests:
  without the feed:
    given: {load/requires/food: no}
    expect: {run: success}
