tasks:
  month:
    done_if: {file: month}
    tasks:
      fetch: {done_if: {file: fetched}, bash: fetch}
      build: {needs: fetch, bash: build}
  announce: {needs: [month, month.fetch], bash: announce}
