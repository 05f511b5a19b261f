"""Order handling for a small shop. The bugs are here on purpose: run `bughunt scan demo`."""


def cancel_orders(cursor, order_ids):
    marks = ", ".join(["%s"] * len(order_ids))
    cursor.execute(f"UPDATE orders SET state = 'cancelled' WHERE id IN ({marks})", order_ids)


def newest_orders(cursor, page):
    cursor.execute("SELECT id, state FROM orders ORDER BY created_at DESC LIMIT 20 OFFSET %s", (page * 20,))
    return cursor.fetchall()


def mark_paid(cursor, order_id):
    try:
        cursor.execute("UPDATE orders SET state = 'paid' WHERE id = %s", (order_id,))
    except Exception:
        pass
    return {"ok": True}
