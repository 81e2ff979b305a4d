tasks:
  load:
    requires: {feed: {file: /data/feed}}
    bash: load
  publish: {needs: load, bash: publish}
tests:
  without the feed:
    given: {load/requires/feed: no}
    expect:
      tasks: {publish: success}
