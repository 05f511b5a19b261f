import { Pool } from "pg";

const pool = new Pool();
pool.on("error", (error) => console.error(error));

async function ordersOf(customerId: number) {
  const result = await pool.query("SELECT id, state FROM orders WHERE customer_id = $1", [customerId]);
  return result.rows;
}

export async function withOrders(customers: { id: number }[]) {
  return Promise.all(customers.map(async (customer) => ({ ...customer, orders: await ordersOf(customer.id) })));
}
