from django.db import migrations, models


def key():
    return "id", models.BigAutoField(primary_key=True)


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel("Writer", [key(), ("name", models.CharField(max_length=20)), ("age", models.IntegerField(null=True))]),
        migrations.CreateModel("Tag", [key(), ("label", models.SlugField(unique=True)), ("uses", models.PositiveIntegerField(db_default=0))]),
        migrations.CreateModel("Book", [
            key(), ("author", models.ForeignKey("library.Writer", models.CASCADE, related_name="books")), ("tags", models.ManyToManyField("library.Tag")),
            ("name", models.CharField(max_length=80, db_index=True)), ("price", models.DecimalField(max_digits=8, decimal_places=2)),
            ("published", models.DateTimeField()), ("reading", models.DurationField(null=True)), ("cover", models.BinaryField(null=True)),
        ]),
    ]
