from django.db import migrations, models


def seed(apps, _):
    apps.get_model("library", "Tag").objects.create(label="seeded")


class Migration(migrations.Migration):
    dependencies = [("library", "0001_initial")]
    operations = [
        migrations.RenameModel("Writer", "Author"),
        migrations.RenameField("Book", "name", "title"),
        migrations.AlterField("Author", "name", models.CharField(max_length=40, unique=True, db_comment="as printed")),
        migrations.RemoveField("Author", "age"),
        migrations.AddField("Author", "token", models.UUIDField(null=True)),
        migrations.AddField("Book", "editor", models.ForeignKey("library.Author", models.SET_NULL, null=True, related_name="+")),
        migrations.AddField("Book", "details", models.JSONField(default=dict)),
        migrations.AddField("Book", "doubled", models.GeneratedField(
            expression=models.F("price") * 2, output_field=models.DecimalField(max_digits=9, decimal_places=2), db_persist=True)),
        migrations.AddIndex("Book", models.Index(fields=["author", "-published"], name="latest")),
        migrations.AddConstraint("Book", models.CheckConstraint(condition=models.Q(price__gte=0), name="priced")),
        migrations.AlterUniqueTogether("Book", {("author", "title")}),
        migrations.RunPython(seed, migrations.RunPython.noop),
    ]
