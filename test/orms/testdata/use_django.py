"""Django 5.2, over psycopg, mysqlclient or PyMySQL, with its own apps' migrations and those of the app in library."""
import datetime as dt
import io
import uuid
from decimal import Decimal

import django
from django.conf import settings
from django.core.management import call_command
from django.core.paginator import Paginator
from django.db import IntegrityError, connection, transaction
from django.db.models import *
from django.db.models.functions import *
from steps import *

settings.configure(
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", "django.contrib.sessions", "library"],
    DATABASES={"default": dict(ENGINE="django.db.backends." + ("postgresql" if POSTGRES else "mysql"), NAME=NAME, USER=USER, PASSWORD=PASSWORD, HOST=HOST, PORT=PORT)},
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField", TIME_ZONE="UTC", SECRET_KEY="unused")
django.setup()
from django.contrib.auth.models import Permission, User
from library.models import *


def manage(*words):
    out = io.StringIO()
    call_command(*words, stdout=out)
    return out.getvalue()


step(lambda: manage("migrate"), "migrate")


@step
def create():
    tags = [Tag.objects.get_or_create(label=label)[0] for label in ("new", "old", "odd")]
    for a in range(1, 5):
        author = Author.objects.create(name=f"Zoë O'Author {a}", token=uuid.UUID(int=a))
        for b in range(1, 4):
            book = author.books.create(
                title=f"100% book {a}.{b}", price=Decimal(a * 10 + b) / 4, published=dt.datetime(2020 + b, a, 5, 12, tzinfo=dt.UTC), editor_id=1,
                reading=dt.timedelta(hours=b), cover=bytes([0, 39, 92, 200 + b]), details={"pages": 100 * b + a, "langs": ["en", "fr"][:b], "size": {"w": a}})
            book.tags.set(tags[:b])
    book.refresh_from_db()
    return book.id, book.doubled, bytes(book.cover)


books, authors = Book.objects.values_list("id"), Author.objects.order_by("id")
dearest = Book.objects.filter(author=OuterRef("pk")).order_by("-price")
queries = dict(
    lookups=books.filter(Q(title__icontains="100% BOOK") | Q(title__startswith="x"), price__range=(3, 9), title__regex=r"\.[12]$").exclude(id__in=[1, 2]),
    text_lookups=books.filter(title__contains="book", title__iendswith=".1", title__iregex="BOOK", author__name__iexact=F("author__name")),
    exclusive_or=books.filter(Q(price__gt=5) ^ Q(author=1)),
    across_relations=authors.filter(books__tags__label="odd").exclude(books__price__gt=10).distinct().values_list("name", "token"),
    annotations=authors.annotate(n=Count("books", filter=Q(books__price__gt=3)), mean=Avg("books__price"), spread=Round(StdDev("books__price"), 2)).filter(n__gt=1).values_list("n", "mean", "spread"),
    subqueries=authors.annotate(top=Subquery(dearest.values("title")[:1])).filter(Exists(dearest.filter(price__gt=6))).values_list("top"),
    windows=books.annotate(place=Window(Rank(), partition_by="author", order_by="-price"), run=Window(Sum("price"), order_by="id", frame=RowRange(-1, 0)), before=Window(Lag("title"), order_by="id")).filter(place=1),
    cases=books.annotate(kind=Case(When(price__gt=5, then=Value("dear")), default=Value("cheap")), whole=Cast("price", IntegerField()), text=Cast("id", CharField())).order_by(F("editor").desc(nulls_last=True), "id"),
    strings=books.annotate(a=Concat(Upper("title"), Value("!")), b=Substr("title", 2, 3), c=Length("title"), d=LPad("title", 20), e=Replace("title", Value("o")), f=StrIndex("title", Value("b")), g=Left("title", 2), h=Chr(Ord("title")), i=Trim(Reverse("title"))),
    numbers=books.annotate(a=Power("price", 2), b=Mod("id", 3), c=Greatest("id", 5), d=Ceil("price"), e=F("id").bitand(3), f=NullIf("id", 1), g=Coalesce("editor", "author"), h=Sign(Ln("price"))),
    dates=books.filter(published__year__gte=2021, published__week_day__lt=7, published__date__lt=Now(), published__time=dt.time(12)).annotate(
        a=TruncMonth("published"), b=TruncWeek("published"), c=TruncQuarter("published"), d=ExtractIsoYear("published"), e=ExtractWeek("published")),
    durations=books.annotate(a=F("published") + F("reading"), b=F("published") - dt.timedelta(days=1), c=F("published") - TruncYear("published")),
    date_list=Book.objects.datetimes("published", "year"),
    json_keys=books.filter(details__pages__gt=200, details__langs__0="en", details__has_key="size", details__size__w__in=[1, 2]).values_list("details__size", "details__langs__1"),
    json_contains=books.filter(details__contains={"langs": ["fr"]}, details__has_any_keys=["pages", "x"], details__absent__isnull=True).annotate(o=JSONObject(t="title"), a=JSONArray("id", "title")),
    unions=books.filter(id__lt=3).order_by().union(books.filter(id__gt=10).order_by()).order_by("-id")[:3],
    differences=books.order_by().difference(books.filter(id__gt=2).order_by()).order_by("id"),
    filtered_relation=authors.annotate(dear=FilteredRelation("books", condition=Q(books__price__gt=10))).order_by("id", "dear__id").values_list("dear__id"),
    offset_only=books[10:])
if POSTGRES:
    from django.contrib.postgres.aggregates import ArrayAgg, StringAgg
    from django.contrib.postgres.expressions import ArraySubquery
    from django.contrib.postgres.search import SearchQuery, SearchRank, SearchVector
    queries.update(
        distinct_on=books.order_by("author", "-price").distinct("author"),
        arrays=authors.annotate(a=ArrayAgg("books__id", order_by="books__id"), b=StringAgg("books__title", ",", order_by="books__id"), c=ArraySubquery(dearest.values("id"))).values_list("a", "b", "c"),
        search=books.annotate(rank=SearchRank(SearchVector("title", config="english"), SearchQuery("book", search_type="websearch"))))
for name, query in queries.items():
    step(lambda: list(query), name)

steps(
    aggregate=lambda: Book.objects.annotate(n=Count("tags")).aggregate(Sum("n"), Max("published"), total=Sum("price", default=0)),
    select_related=lambda: [(book.author.name, book.editor.name) for book in Book.objects.select_related("author", "editor").defer("cover")[:4]],
    prefetch=lambda: [[(b.id, len(b.tags.all())) for b in a.top] for a in authors.prefetch_related(Prefetch("books", Book.objects.prefetch_related("tags")[:2], "top"))],
    pages=lambda: (list(Paginator(books, 5).page(2)), books.exists(), books.last(), sorted(Book.objects.in_bulk([1, 2]))),
    raw=lambda: [book.title for book in Book.objects.raw("SELECT * FROM library_book WHERE id < %s ORDER BY id", [3])],
    explain=lambda: bool(books.filter(id=1).explain()),
    bulk_create=lambda: len(Tag.objects.bulk_create([Tag(label=f"bulk-{n}") for n in range(300)], batch_size=200)),
    ignore_conflicts=lambda: len(Tag.objects.bulk_create([Tag(label="new"), Tag(label="rare")], ignore_conflicts=True)),
    upsert=lambda: len(Tag.objects.bulk_create([Tag(label="new", uses=5)], update_conflicts=True, update_fields=["uses"], unique_fields=["label"] if POSTGRES else None)),
    bulk_update=lambda: Tag.objects.bulk_update([Tag(id=n, uses=n) for n in (3, 4)], ["uses"]),
    update=lambda: (Book.objects.filter(author__name__endswith="2").update(price=F("price") + 1), Tag.objects.update(uses=F("uses") + 1)),
    update_or_create=lambda: Tag.objects.update_or_create(label="old", defaults={"uses": 9})[1],
    server_side_cursor=lambda: sum(tag.uses for tag in Tag.objects.iterator(chunk_size=64)),
    validate=lambda: Book.objects.get(id=1).validate_unique())


@step
def transactions():
    with transaction.atomic():
        book = Book.objects.select_for_update(skip_locked=True).get(id=1)
        book.title = "changed"
        book.save()
        try:
            with transaction.atomic():
                Tag.objects.create(label="new")
        except IntegrityError as e:
            caught = e.args[0]
    return caught, Author.objects.get(id=1).delete()


@step
def permissions():
    user = User.objects.create_user("someone")
    user.groups.create(name="editors").permissions.add(Permission.objects.get(codename="change_book"))
    return user.get_all_permissions()


@step
def masked_column():
    one, two = Member.objects.order_by("id")
    two.name = "deux"
    two.save(update_fields=["name"])
    return masked(one.email), two.email, Member.objects.aggregate(Count("email"))


steps(
    inspectdb=lambda: manage("inspectdb", "library_book", "members"),
    check=lambda: manage("check", "--database", "default"),
    dumpdata=lambda: manage("dumpdata", "library.Author"),
    unmigrate=lambda: (Book.objects.all().delete(), manage("migrate", "library", "zero"), connection.introspection.table_names()))
finish()
