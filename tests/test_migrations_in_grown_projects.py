"""What a migration's shape needs beside it in a grown project."""

import pytest

GROWN = {f"shop/part_{n}.py": "" for n in range(20)}
MODEL = "from django.db import models\n\n\nclass Stall(models.Model):\n    name = models.TextField()\n"
CREATE = 'migrations.CreateModel(name="Stall", fields=[("id", models.AutoField(primary_key=True)), ("name", models.TextField())])'
ADD_ROW = 'migrations.AddField(model_name="stall", name="row", field=models.IntegerField(null=True))'
READ = "def tidy(apps, schema_editor):\n    {}from shop.models import Stall\n\n    list(Stall.objects.all())\n"


def history(*operations, code=""):
    files = {}
    for number, operation in enumerate(operations, 1):
        parent = f'("shop", "{number - 1:04}_step")' if number > 1 else ""
        files[f"shop/migrations/{number:04}_step.py"] = (
            f"from django.db import migrations, models\n\n{code if 'tidy' in operation else ''}\n"
            f"class Migration(migrations.Migration):\n    dependencies = [{parent}]\n    operations = [{operation}]\n"
        )
    return files


@pytest.mark.parametrize(
    ("before", "after", "remark", "severity"),
    [
        ([], [], "", "medium"),
        ([], [ADD_ROW], "", "high"),
        ([], [], "# The historical model has no signals.\n    ", "low"),
        ([""] * 20, [], "", "low"),
        ([ADD_ROW, *[""] * 20], [], "", "medium"),
    ],
)
def test_a_live_model_is_rated_by_its_growth(project, before, after, remark, severity):
    model = MODEL + "    row = models.IntegerField(null=True)\n" * (ADD_ROW in before + after)
    project.commit(GROWN | {"shop/models.py": model} | history(CREATE, *before))
    project.write(history(CREATE, *before, "migrations.RunPython(tidy)", *after, code=READ.format(remark)))
    report = project.report("diff", "--rule", "live-model-in-migration")
    assert [each["severity"] for each in report["findings"]] == [severity]


def test_an_old_drift_is_not_called_fixed_by_another_edit(project):
    drifted = MODEL + "    row = models.IntegerField(null=True)\n"
    project.commit({"shop/models.py": drifted} | history(CREATE))
    project.write({"shop/models.py": drifted + "\n\nLONGEST_NAME = 40\n"})
    assert project.report("diff", "--rule", "model-without-migration")["fixed"] == []
    project.write({"shop/models.py": MODEL})
    assert len(project.report("diff", "--rule", "model-without-migration")["fixed"]) == 1


@pytest.mark.parametrize(
    ("path", "severity"), [("prisma/migrations/{:04}_step/migration.sql", "high"), ("drizzle/{:04}_step.sql", "low")]
)
def test_a_prisma_schema_is_left_over_under_another_runner(project, path, severity):
    steps = ["CREATE TABLE stall (id int PRIMARY KEY, name text);"]
    steps += [f"CREATE TABLE shed_{number} (id int PRIMARY KEY);" for number in range(30)]
    schema = {"prisma/schema.prisma": "model stall {\n  id Int @id\n  name String?\n}\n"}
    project.commit(GROWN | schema | {path.format(number): step for number, step in enumerate(steps)})
    project.write({path.format(len(steps)): "ALTER TABLE stall DROP COLUMN name;"})
    report = project.report("diff", "--rule", "dropped-column-in-use")
    assert [each["severity"] for each in report["findings"]] == [severity]
