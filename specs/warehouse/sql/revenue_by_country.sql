select country, sum(amount) as revenue
from orders join customers on customers.id = orders.customer_id
group by country
order by country
