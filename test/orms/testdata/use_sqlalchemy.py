"""SQLAlchemy 2 and Alembic, over psycopg, mysqlclient or PyMySQL."""
import datetime as dt
import uuid
from decimal import Decimal

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import func, orm, select
from sqlalchemy.dialects import mysql, postgresql
from steps import *

driver = "postgresql+psycopg" if POSTGRES else "mysql+mysqldb" if MYSQL else "mysql+pymysql"
engine = sa.create_engine(sa.URL.create(driver, USER, PASSWORD, HOST, int(PORT), NAME), pool_pre_ping=True)
Session = orm.sessionmaker(engine)


class Base(orm.DeclarativeBase):
    def __repr__(self):
        return f"{type(self).__name__}{sa.inspect(self).identity}"


shelving = sa.Table(
    "shelving", Base.metadata,
    sa.Column("book_id", sa.ForeignKey("books.id"), primary_key=True), sa.Column("tag_id", sa.ForeignKey("tags.id"), primary_key=True))


class Author(Base):
    __tablename__ = "authors"
    __table_args__ = {"comment": "who writes"}
    id = sa.Column(sa.Integer, primary_key=True)
    name = sa.Column(sa.String(40), unique=True, nullable=False, comment="as printed")
    mentor_id = sa.Column(sa.ForeignKey("authors.id"))
    token = sa.Column(sa.Uuid)
    kind = sa.Column(sa.String(10), server_default="author")
    books = orm.relationship("Book", back_populates="author", order_by="Book.id", cascade="all, delete-orphan")
    __mapper_args__ = {"polymorphic_on": kind, "polymorphic_identity": "author"}


class Poet(Author):
    __tablename__ = "poets"
    id = sa.Column(sa.ForeignKey("authors.id"), primary_key=True)
    metre = sa.Column(sa.Enum("free", "iambic", native_enum=False))
    __mapper_args__ = {"polymorphic_identity": "poet"}


class Book(Base):
    __tablename__ = "books"
    __table_args__ = (sa.CheckConstraint("price >= 0", name="priced"), sa.Index("by_author_and_day", "author_id", "published"))
    id = sa.Column(sa.BigInteger, sa.Identity(), primary_key=True)
    author_id = sa.Column(sa.ForeignKey("authors.id"), nullable=False)
    title = sa.Column(sa.String(80), nullable=False)
    price = sa.Column(sa.Numeric(8, 2), server_default="0")
    doubled = sa.Column(sa.Numeric(9, 2), sa.Computed("price * 2", persisted=True))
    published = sa.Column(sa.DateTime)
    details = sa.Column(postgresql.JSONB if POSTGRES else sa.JSON)
    cover = sa.Column(sa.LargeBinary)
    in_print = sa.Column(sa.Boolean, server_default=sa.true())
    version = sa.Column(sa.Integer, nullable=False, server_default="1")
    author = orm.relationship(Author, back_populates="books")
    tags = orm.relationship("Tag", secondary=shelving, order_by="Tag.id")
    __mapper_args__ = {"version_id_col": version, "eager_defaults": True}


class Tag(Base):
    __tablename__ = "tags"
    id = sa.Column(sa.Integer, primary_key=True)
    label = sa.Column(sa.String(20), unique=True)
    uses = sa.Column(sa.Integer, default=0)


def run(statement, values=None):
    with Session.begin() as s:
        result = s.connection().execute(statement, values)
        return result.all() if result.returns_rows else result.rowcount


step(lambda: Base.metadata.create_all(engine), "create tables")


@step
def unit_of_work():
    with Session.begin() as s:
        tags = [Tag(label=label) for label in ("new", "old", "odd")]
        for a in range(1, 5):
            author = (Poet(metre="free") if a == 4 else Author())
            author.name, author.token, author.mentor_id = f"Zoë O'Author {a}", uuid.UUID(int=a), a - 1 or None
            author.books = [Book(
                title=f"100% book {a}.{b}", price=Decimal(a * 10 + b) / 4, published=dt.datetime(2020 + b, a, 5, 12), cover=bytes([0, 39, 92, 200 + b]),
                details={"pages": 100 * b + a, "langs": ["en", "fr"][:b], "size": {"w": a}}, tags=tags[:b]) for b in range(1, 4)]
            s.add(author)
            s.flush()
        return [(book.id, book.doubled, book.in_print, book.cover) for book in author.books]


@step
def reflect():
    meta, inspector = sa.MetaData(), sa.inspect(engine)
    meta.reflect(engine, views=True)
    kinds = "columns pk_constraint foreign_keys indexes unique_constraints check_constraints table_comment".split()
    return (
        sorted(meta.tables), inspector.has_table("nothing"), inspector.has_index("books", "by_author_and_day"), inspector.get_view_names(),
        inspector.default_schema_name in inspector.get_schema_names(), [getattr(inspector, "get_" + kind)("books") for kind in kinds[1:]],
        [(c["name"], str(c["type"]), c["default"]) for c in inspector.get_columns("books")])


@only(POSTGRES)
def reflect_more():
    inspector = sa.inspect(engine)
    return inspector.get_sequence_names(), inspector.get_enums(), inspector.get_domains(), inspector.get_temp_table_names(), inspector.get_table_oid("books") > 0


for loader in (orm.joinedload, orm.selectinload, orm.subqueryload, orm.lazyload):
    def load():
        with Session() as s:
            authors = s.scalars(select(Author).options(loader(Author.books).options(loader(Book.tags))).order_by(Author.id).limit(2).offset(1))
            return [(author, [(book, book.tags) for book in author.books]) for author in authors.unique()]
    step(load, loader.__name__)

books = select(Book.id).order_by(Book.id)
cheapest = select(func.min(Book.price)).where(Book.author_id == Author.id).correlate(Author).scalar_subquery()
totals = select(Book.author_id, func.sum(Book.price).label("total")).group_by(Book.author_id).cte()
line = select(Author.id, sa.literal(0).label("depth")).where(Author.mentor_id.is_(None)).cte("line", recursive=True)
line = line.union_all(select(Author.id, line.c.depth + 1).join(line, Author.mentor_id == line.c.id))
anyone = orm.with_polymorphic(Author, "*")
queries = dict(
    filters=books.where(Book.title.icontains("100% BOOK", autoescape=True), Book.price.between(3, 9), Book.id.not_in([1, 2]), Book.in_print),
    empty_in=books.where(Book.id.in_([]) | sa.tuple_(Book.id, Book.author_id).in_([(1, 1), (4, 2)])),
    distinct_from=books.where(Book.price.is_distinct_from(3), Book.title.regexp_match(r"[12]\.3$")),
    aggregates=select(Book.author_id, func.count(), func.avg(Book.price), func.count(Book.price.distinct())).group_by(Book.author_id).having(func.max(Book.price) > 4).order_by(Book.author_id),
    strings=select(func.char_length(func.aggregate_strings(Book.title + "!", ","))),
    windows=select(func.rank().over(partition_by=Book.author_id, order_by=Book.price.desc()), func.sum(Book.price).over(order_by=Book.id, rows=(-1, 0))).order_by(Book.id),
    correlated=select(Author.name, cheapest).order_by(Author.id),
    exists=select(Author.id).where(Author.books.any(Book.tags.any(Tag.label == "odd"))).order_by(Author.id),
    quantified=books.where(Book.price >= sa.all_(select(Book.price).scalar_subquery().correlate(None))),
    cte=select(Author.name, totals.c.total).join(totals, totals.c.author_id == Author.id).order_by(totals.c.total),
    recursive=select(line).order_by(line.c.id),
    unions=sa.union(books.limit(2), books.where(Book.id > 10).limit(1)).order_by("id"),
    excepts=sa.except_(select(Author.id), select(Poet.id)).order_by("id"),
    cases=select(sa.case((Book.price > 5, "dear"), else_="cheap"), sa.cast(Book.price, sa.Integer), Book.id // 2, Book.id / 8, func.coalesce(Book.price, 0)).order_by(Book.id),
    json=select(Book.details["pages"].as_integer(), Book.details["langs"], Book.details[("size", "w")].as_float()).where(Book.details[("langs", 0)].as_string() == "en").order_by(Book.id),
    dates=select(sa.extract("year", Book.published), sa.cast(Book.published, sa.Date)).where(Book.published < func.now()).order_by(Book.id),
    inheritance=select(anyone.name, anyone.token, anyone.Poet.metre).order_by(anyone.id),
    locks=books.limit(1).with_for_update(skip_locked=True),
    shared_locks=books.limit(1).with_for_update(read=True, nowait=True),
    text=sa.text("SELECT id FROM books WHERE id IN :ids ORDER BY 1").bindparams(sa.bindparam("ids", [2, 3], expanding=True)))
if POSTGRES:
    pairs = sa.values(sa.column("n", sa.Integer), sa.column("word", sa.Text), name="pairs").data([(1, "a"), (2, "b")])
    langs = func.jsonb_array_elements_text(Book.details["langs"]).table_valued("value", joins_implicitly=True)
    queries.update(
        distinct_on=select(Book.author_id, Book.id).distinct(Book.author_id).order_by(Book.author_id, Book.price.desc().nulls_last()),
        arrays=select(func.array_agg(postgresql.aggregate_order_by(Book.id, Book.id)).filter(Book.details.has_key("size"), Book.details.contains({"langs": ["fr"]}))),
        percentile=select(func.percentile_cont(0.5).within_group(Book.price)),
        rollup=select(Book.author_id, func.count()).group_by(func.rollup(Book.author_id)).order_by(Book.author_id),
        values=select(pairs.c.word, Author.name).join(Author, Author.id == pairs.c.n).order_by(pairs.c.n),
        table_valued=select(Book.id, langs.c.value).order_by(Book.id, langs.c.value),
        search=books.where(Book.title.match("book")).fetch(2, with_ties=True),
        sequence=select(sa.Sequence("tags_id_seq").next_value()))
if not MARIADB:
    latest = select(Book.title).where(Book.author_id == Author.id).order_by(Book.published.desc()).limit(1).lateral()
    queries.update(lateral=select(Author.id, latest.c.title).join(latest, sa.true()).order_by(Author.id))
for name, query in queries.items():
    step(lambda: run(query), name)

if POSTGRES:
    upsert = postgresql.insert(Tag).values([{"label": "new", "uses": 5}, {"label": "rare", "uses": 1}])
    upsert = upsert.on_conflict_do_update(index_elements=[Tag.label], set_={"uses": Tag.uses + upsert.excluded.uses})
else:
    upsert = mysql.insert(Tag).values([{"label": "new", "uses": 5}, {"label": "rare", "uses": 1}])
    upsert = upsert.on_duplicate_key_update(uses=Tag.uses + upsert.inserted.uses)
steps(
    upsert=lambda: run(upsert),
    bulk_insert=lambda: run(sa.insert(Tag), [{"label": f"bulk {n}"} for n in range(300)]),
    bulk_update=lambda: run(sa.update(Tag).where(Tag.label == sa.bindparam("old")).values(uses=7), [{"old": "bulk 1"}, {"old": "bulk 2"}]),
    insert_from_select=lambda: run(sa.insert(Tag).from_select(["label"], select(Author.name).order_by(Author.id))),
    joined_update=lambda: run(sa.update(Book).where(Book.author_id == Author.id, Author.mentor_id == 1).values(price=Book.price + 1)),
    joined_delete=lambda: run(sa.delete(shelving).where(shelving.c.tag_id == Tag.id, Tag.label == "odd")))


@only(not MYSQL)
def returning():
    added = run(sa.insert(Tag).returning(Tag.label, Tag.uses + 1, sort_by_parameter_order=True), [{"label": "r1"}, {"label": "r2"}])
    return added, run(sa.delete(Tag).where(Tag.label == "r1").returning(Tag.label, Tag.uses))


@step
def savepoints():
    with Session.begin() as s:
        s.get(Book, 1, with_for_update=True).title = "changed"
        try:
            with s.begin_nested():
                s.add(Tag(label="new"))
        except sa.exc.IntegrityError as e:
            caught = e.orig.args[0]
        s.delete(s.get(Author, 4))
    return caught, run(select(Book.title, Book.version).order_by(Book.id))


@step
def isolation():
    with engine.connect().execution_options(isolation_level="SERIALIZABLE") as c, engine.connect().execution_options(isolation_level="AUTOCOMMIT") as auto:
        return c.get_isolation_level(), c.scalar(books), auto.scalar(books)


@step
def server_side_cursor():
    with Session() as s:
        return [len(page) for page in s.scalars(select(Tag).order_by(Tag.id).execution_options(yield_per=64)).partitions()]


@step
def masked_column():
    members = sa.Table("members", sa.MetaData(), autoload_with=engine)
    one, two = run(select(members).order_by(members.c.id))
    return masked(one.email), two, run(select(func.count(members.c.email))), run(sa.update(members).where(members.c.id == 2).values(name="deux"))


@step
def migration():
    # MySQL commits before each definition anyway.
    with (engine if POSTGRES else engine.execution_options(isolation_level="AUTOCOMMIT")).begin() as c:
        context = MigrationContext.configure(c, opts={"compare_server_default": False})
        op = Operations(context)
        reviews = op.create_table("reviews", sa.Column("id", sa.Integer, primary_key=True), sa.Column("book_id", sa.BigInteger), sa.Column("stars", sa.SmallInteger))
        op.bulk_insert(reviews, [{"book_id": 1, "stars": 4}])
        op.add_column("reviews", sa.Column("body", sa.Text, comment="free text"))
        op.alter_column("reviews", "stars", new_column_name="score", type_=sa.Integer, nullable=False, server_default="3", existing_type=sa.SmallInteger)
        op.create_index("by_score", "reviews", ["score"])
        op.create_foreign_key("of_book", "reviews", "books", ["book_id"], ["id"])
        op.create_unique_constraint("once", "reviews", ["id", "score"])
        op.create_check_constraint("in_range", "reviews", "score <= 5")
        op.rename_table("reviews", "opinions")
        op.execute("UPDATE opinions SET body = 'fine' WHERE score > 3")
        op.drop_constraint("in_range", "opinions", type_="check")
        op.drop_constraint("of_book", "opinions", type_="foreignkey")
        op.drop_index("by_score", "opinions")
        op.drop_column("opinions", "book_id")
        return c.execute(sa.text("SELECT * FROM opinions")).all(), sorted(change[0] for change in compare_metadata(context, Base.metadata) if isinstance(change, tuple))


step(lambda: Base.metadata.drop_all(engine), "drop tables")
finish()
