from django.db import models


class Author(models.Model):
    name = models.CharField(max_length=40, unique=True, db_comment="as printed")
    token = models.UUIDField(null=True)


class Tag(models.Model):
    label = models.SlugField(unique=True)
    uses = models.PositiveIntegerField(db_default=0)


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE, related_name="books")
    editor = models.ForeignKey(Author, models.SET_NULL, null=True, related_name="+")
    tags = models.ManyToManyField(Tag)
    title = models.CharField(max_length=80, db_index=True)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    doubled = models.GeneratedField(expression=models.F("price") * 2, output_field=models.DecimalField(max_digits=9, decimal_places=2), db_persist=True)
    published = models.DateTimeField()
    reading = models.DurationField(null=True)
    details = models.JSONField(default=dict)
    cover = models.BinaryField(null=True)

    class Meta:
        ordering = ["id"]


class Member(models.Model):
    name = models.CharField(max_length=20)
    email = models.EmailField(null=True)

    class Meta:
        managed, db_table = False, "members"
