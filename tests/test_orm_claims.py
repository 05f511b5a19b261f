"""Each ORM rule's claim, through SQLAlchemy on a real PostgreSQL: the code that fires misbehaves, and its twin works."""

import pytest
from sql_claims import ROWS, SCHEMA, claim, fires
from sqlalchemy import create_engine, event, exc, text
from sqlalchemy.orm import Session

MODELS = """
from sqlalchemy import Column, ForeignKey, Integer, Text, delete, func, insert, or_, select, text
from sqlalchemy.orm import Session, declarative_base, joinedload, relationship

Base = declarative_base()


class User(Base):
    __tablename__ = "users"
    id = Column(Integer, primary_key=True)
    name = Column(Text, nullable=False)
    score = Column(Integer, nullable=True)


class Order(Base):
    __tablename__ = "orders"
    id = Column(Integer, primary_key=True)
    user_id = Column(ForeignKey("users.id"), nullable=False)
    state = Column(Text, nullable=False)
    total = Column(Integer, nullable=False)
    user = relationship("User")


class Item(Base):
    __tablename__ = "items"
    id = Column(Integer, primary_key=True)
    order_id = Column(ForeignKey("orders.id"), nullable=False)


def run(session: Session, ids, sent, item_id=1):
    """
ITEMS_LEFT = "\n    return session.query(Item).count()"

# fmt: off
CLAIMS = [
    claim("row-count-mismatch", "return session.query(Order).filter(Order.user_id == 1).one().total", "user_id", "id", exc.MultipleResultsFound, 10),
    claim("row-count-mismatch", "return [session.query(Item).filter(Item.id == n).one() is None for n in range(1, 4)]", "one()", "one_or_none()", exc.NoResultFound, [False, False, True]),
    claim("language-operator-in-filter", "return session.query(User).filter(User.score is None).count()", " is None", ".is_(None)", 0, 1),
    claim("language-operator-in-filter", "return session.query(Order).filter(Order.user_id == 1 and Order.state == 'new').count()", " and", ",", 2, 1),
    claim("unjoined-model", "return session.query(Order).filter(User.id == 1).count()", "User.id", "Order.user_id", 3, 2),
    claim("invalid-query-call", "return session.query(Order).filter(user_id=1).count()", "filter", "filter_by", TypeError, 2),
    claim("is-given-a-value", "return session.query(User).filter(User.name.is_('ann')).count()", ".is_('ann')", " == 'ann'", exc.ProgrammingError, 1),
    claim("orm-left-join-undone", "return len(session.query(User).outerjoin(Order).filter(Order.state == 'paid').all())", ").filter(Order.state == 'paid')", ", (Order.user_id == User.id) & (Order.state == 'paid'))", 2, 3),
    claim("empty-aggregate-used", "total = session.query(func.sum(Order.total)).filter(Order.user_id == 2).scalar()\n    return total + 1", "scalar()", "scalar() or 0", TypeError, 1),
    claim("empty-not-in-write", "if session:\n        session.execute(delete(Item).where(Item.id.not_in(ids)))" + ITEMS_LEFT, "if session", "if ids", 0, 2),
    claim("empty-bulk-insert", "if session:\n        session.execute(insert(Item).values([{'id': n, 'order_id': 1} for n in ids]))" + ITEMS_LEFT, "if session", "if ids", exc.IntegrityError, 2),
    claim("vanishing-filter", "query = session.query(Item)\n    if ids:\n        query = query.filter(Item.id.in_(ids))\n    query.delete()" + ITEMS_LEFT, "if ids:\n        ", "", 0, 2),
    claim("unfiltered-orm-write", "session.query(Item).delete()" + ITEMS_LEFT, ".delete", ".filter(Item.id == item_id).delete", 0, 1),
    claim("discarded-filter", "query = session.query(Order)\n    query.filter(Order.user_id == 1)\n    return query.count()", "query.filter", "query = query.filter", 3, 2),
    claim("parameter-mismatch", "return session.execute(text('SELECT count(*) FROM orders').bindparams(user=1)).scalar()", "orders", "orders WHERE user_id = :user", exc.ArgumentError, 2),
    claim("nullable-field-unchecked", "user = session.query(User).filter(User.id == 2).one()\n    return user.score + 1", "user.score", "(user.score or 0)", TypeError, 1),
    claim("lazy-load-per-row", "names = [order.user.name for order in session.query(Order).all()]\n    return len(names), len(sent)", ".all", ".options(joinedload(Order.user)).all", (3, 3), (3, 1)),
    claim("query-per-item", "names = [session.get(User, order.user_id).name for order in session.query(Order).all()]\n    return len(names), len(sent) > 1", "session.get(User, order.user_id).name for order in session.query(Order)", "name for name, in session.query(User.name).join(Order)", (3, True), (3, False)),
    claim("page-without-limit", "return len(session.query(Order).order_by(Order.id).offset((item_id - 1) * 2).all())", ".all", ".limit(2).all", 3, 2),
    claim("orm-join-fan-out", "return [order.id for order in session.query(Order).outerjoin(Item).order_by(Order.id).limit(2).offset(item_id - 1).all()]", ".order_by", ".distinct().order_by", [1], [1, 2]),
    claim("cursor-disagrees-with-order", "last_id = 3\n    return [order.id for order in session.query(Order).filter(Order.id > last_id).order_by(Order.id.desc()).limit(1).all()]", ">", "<", [], [2]),
    claim("unstable-pagination", "session.execute(text(\"INSERT INTO orders SELECT n, 1, 'new', n % 2 FROM generate_series(4, 100) n\"))\n    pages = (session.query(Order).order_by(Order.total).limit(10).offset(start).all() for start in range(0, 100, 10))\n    return len({order.id for page in pages for order in page}) == 100", "Order.total", "Order.total, Order.id", False, True),
    claim("delete-without-scope", "session.execute(text('UPDATE orders SET total = 0 WHERE user_id = :user_id'), {'user_id': 3})\n    session.execute(delete(Item))\n    session.execute(text('DELETE FROM orders WHERE id NOT IN (3)'))\n    return session.query(Order).count()", "id NOT", "user_id = 3 AND id NOT", 1, 3),
]
# fmt: on


def result_of(connection, body):
    namespace, sent = {}, []
    exec(MODELS + body, namespace)
    engine = create_engine("postgresql+psycopg2://", creator=lambda: connection)
    with Session(engine) as session:
        session.execute(text(SCHEMA + ROWS))
        event.listen(session, "do_orm_execute", sent.append)
        try:
            return namespace["run"](session, [], sent)
        except (exc.SQLAlchemyError, TypeError) as error:
            return type(error)


@pytest.mark.parametrize(("rule", "broken", "twin", "wrong", "right"), CLAIMS)
def test_the_firing_case_misbehaves_and_its_twin_works(connect, rule, broken, twin, wrong, right):
    assert (fires(rule, MODELS + broken), result_of(connect(), broken)) == (True, wrong)
    assert (fires(rule, MODELS + twin), result_of(connect(), twin)) == (False, right)
