-- Sample rows, so that the example runs on an empty database.
select 1 as customer_id, 10 as amount
union all select 1, 20
union all select 2, 12
