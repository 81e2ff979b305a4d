-- Sample rows, so that the example runs on an empty database.
select 1 as id, 'DE' as country
union all select 2, 'JP'
