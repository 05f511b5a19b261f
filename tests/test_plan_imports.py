"""What a long plan's code imports and asks for, against the repository and the plan's own files."""

import pytest
from project import repo_of

from bughunt.planning.plan import Plan
from bughunt.planning.review import reviewed

SITE = {
    "package.json": '{"dependencies": {"react": "19", "@testing-library/react": "16"}}',
    "package-lock.json": '{"packages": {"node_modules/scheduler": {}}}',
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    "src/lib/hooks/useWidth.ts": "export function useWidth() {}\n",
    "src/lib/prices.ts": "const RATES = {};\nexport function labelForCurrency() {}\n",
    "src/ui/Dialog.tsx": "export const Dialog = () => null;\n",
    "src/ui/Menu.tsx": "export default function Menu() {}\n",
    "src/ui/index.ts": "export * from './Dialog';\n",
    "migrations/001_init.sql": "CREATE TABLE orders (id serial PRIMARY KEY, placed_on date);",
    "shop/__init__.py": "",
    "shop/billing/__init__.py": "",
    "shop/billing/rates.py": "def rate(as_of): ...\n",
    "Tests/conftest.py": "".join(f"@pytest.fixture\ndef {x}(): ...\n" for x in ("client", "ledgers", "paid_orders")),
    "Tests/test_cart.py": "import pytest\n@pytest.fixture\ndef cart(): ...\ndef test_cart(cart, browser): ...\n",
}


def findings(*phases, files=None):
    text = "# Plan\n\n" + "It matters. " * 300 + "\n\n## Verification\n\nRun the tests.\n\n"
    text += "".join(f"## Task {n}: work\n\n{each}\n\n" for n, each in enumerate(phases, 1))
    review = reviewed(Plan({"plan.md": text}), repo_of(SITE | (files or {})), [])
    assert review.crashes == []
    return [f"{each.check}: {each.title} {each.fix}" for each in review.concerns]


def new(path, code):
    return f"Create `{path}`:\n\n```{path.rpartition('.')[2]}\n{code}\n```\n"


def page(code):
    return new("src/ui/Cart.tsx", code)


def given(code):
    return new("Tests/test_tax.py", code)


TAX = new("shop/tax.py", "def tax_rate():\n    return 1")
RUN = "\nRun: `pytest`"
FAULTS = [
    (
        "Import it from",
        [page("import { useWidth } from './hooks/useWidth';\nimport { labelForCurrency } from './prices';")],
    ),
    (
        "does not export `RATES`",
        [page("import { RATES } from '@/lib/prices';"), new("src/ui/Row.tsx", "import { RATES } from '@/lib/prices';")],
    ),
    (
        "which phase 2 creates",
        [new("shop/views.py", "from shop.tax import tax_rate\nimport shop.tax as tax") + RUN, TAX],
    ),
    (
        "No fixture provides `paid_order`",
        ["Install pytest-httpx.", given("def test_tax(paid_order):\n    assert paid_order")],
    ),
    ("Import it from `src/lib/hooks/useWidth.ts`", [page("import { useWidth } from '@/hooks/useWidth';")]),
    ("Import it from `src/lib/prices.ts`", [page("import { labelForCurrency } from '../prices';")]),
    ("Import it from `src/theme.css`", ["Create `src/theme.css`.", page("import './theme.css';")]),
    ("Import it from `shop/billing/rates.py`", [new("shop/tax.py", "from shop.rates import rate")]),
    ("Import it from `shop/billing/rates.py`", [new("shop/tax.py", "from .rates import rate")]),
    ("has no default export", [page("import Dialog from './Dialog';")]),
    ("only as its default", [page("import { Menu } from './Menu';")]),
    ("does not export `RATES`", [page("import { RATES } from '@/lib/prices';")]),
    ("`labelForCurrency`?", [page("import { labelFor } from '@/lib/prices';")]),
    ("`tax_rate`?", [TAX, new("shop/views.py", "from shop.tax import tax_rates")]),
    ("which phase 2 creates", [new("shop/views.py", "import shop.tax as tax") + RUN, TAX]),
    ("`sonner` is not installed", [page("import { toast } from 'sonner';")]),
    ("`@testing-library/user-event` is not", [page("import user from '@testing-library/user-event';")]),
    ("No fixture provides `ledger`", [given("def test_tax(client, ledger, tmp_path):\n    assert ledger")]),
    ("Move `cart` from `Tests/test_cart.py`", [given("def test_tax(cart):\n    assert cart")]),
    ("asserts nothing", [given("from shop.billing.rates import rate\n\ndef test_rounds_down():\n    rate(1)")]),
    ("Write `Tests/test_cart.py`", ["- Modify: `tests/test_cart.py`\n- Modify: `tests/conftest.py`"]),
    ("`src/lib/prices.ts`?", ["- Modify: `src/prices.ts`", "The label comes out of `src/prices.ts`."]),
    ("`Tests/test_carts.py` does not", ["- Test: `Tests/test_tax.py`", "```sh\npytest Tests/test_carts.py\n```"]),
    ("no column `place_on`", ["```sql\nCREATE INDEX by_day ON orders (place_on);\n```"]),
]
SOUND = [
    [
        "Create `src/lib/Row.tsx`.\n\nCopied from `src/ui/Menu.tsx`:\n\n```tsx\nimport { useWidth } from './hooks/useWidth';\n```"
    ],
    [
        "Create `src/lib/Row.tsx`.\n\n内容 `src/ui/Menu.tsx`:\n\n```tsx\nimport { useWidth } from './hooks/useWidth';\n```"
    ],
    ["```sh\ngit mv src/lib/hooks src/hooks\n```", page("import { useWidth } from '@/hooks/useWidth';")],
    [given("from shop.billing.rates import rate\n\ndef test_rate_no_crash():\n    rate(1)")],
    [page("import { kickoff } from '@/lib/prices';")],
    [page("import { useWidth } from '@/lib/hooks/useWidth';\nimport Menu from './Menu';")],
    ["Create `src/hooks/useWidth.ts`.", page("import { useWidth } from '@/hooks/useWidth';")],
    [page("import { useWidth } from '@/hooks/useWidth';") + "\nLook up where `useWidth` lives."],
    [page("import { useWidth } from '@/hooks/useWidth';") + "\nAdjust the imports as needed."],
    [page("import { useWidth } from '@/hooks/useWidth'; // or wherever it is")],
    [new("shop/billing/tax.py", "from .rates import rate")],
    ["Export `RATES` too.", page("import { RATES } from '@/lib/prices';")],
    [page("import { Dialog } from '@/ui';")],
    [page("import { kickoff } from '@/lib/prices';\nimport { flag } from '@/lib/hooks/useWidth';")],
    [TAX, new("shop/views.py", "from shop.tax import tax_rate")],
    [given("import shop.tax as tax"), TAX],
    [new("shop/views.py", "import shop.tax as tax") + "\nThis resolves once `tax` is there.", TAX],
    ["Run `npm install sonner`.", page("import { toast } from 'sonner';")],
    ["Run `npx shadcn@latest add toast`.", page("import { toast } from 'sonner';")],
    [page("import fs from 'fs';\nimport t from 'node:test';\nimport s from 'scheduler';\nimport r from 'react/x';")],
    [given("def test_tax(client, browser, monkeypatch):\n    assert client")],
    [given("@pytest.mark.parametrize('rate', [1])\ndef test_tax(rate):\n    assert rate")],
    [given("@patch('shop.x')\ndef test_tax(fake):\n    assert fake")],
    [given("@pytest.fixture\ndef ledger(): ...\n\ndef test_tax(ledger):\n    assert ledger")],
    [given("def test_tax(ledger):\n    assert ledger") + "\nWrite the fixtures as you go."],
    ["Install pytest-httpx.", given("def test_tax(httpx_mock):\n    assert httpx_mock")],
    ["In `Tests/test_cart.py`:\n\n```python\ndef test_total(cart):\n    assert cart\n```"],
    [given("from shop.billing.rates import rate\n\ndef test_rounds_down():\n    rate(1)\n    # Gives 0.")],
    [given("async def test_shows_tax():\n    await screen.wait_for_text('Tax')")],
    ["Update `src/prices.md`."],
    ["```sh\npytest Tests/test_tax.py\n```"],
    ["- Test: `Tests/test_tax.py`\n\n```sh\npytest Tests/test_tax.py Tests/test_cart.py\n```"],
    ["- Test: `Tests/test_tax.py`", "Write tests for refunds.\n\n```sh\npytest Tests/test_refunds.py\n```"],
]


@pytest.mark.parametrize(("phrase", "phases"), FAULTS, ids=[each[0] for each in FAULTS])
def test_a_fault_gives_one_finding(phrase, phases):
    [found] = findings(*phases)
    assert phrase in found


@pytest.mark.parametrize("phases", SOUND)
def test_a_sound_or_hedged_plan_gives_none(phases):
    assert findings(*phases) == []


def test_a_make_target_that_the_plan_calls_new_is_not_missing():
    files = {"Makefile": "check:\n\tpytest\n"}
    assert findings("Run `make load`.", files=files)
    assert findings("`make load` (new target) times it.", "Run `make load`.", files=files) == []


@pytest.mark.parametrize(
    ("command", "is_missing"),
    [
        ("cd api && npm run lint", True),
        ("pnpm --filter @shop/api lint", True),
        ("npm --prefix api run lint", True),
        ("cd web && npm run lint", False),
        ("cd api && cd ../web && npm run lint", False),
        ("pnpm --filter '@shop/*' lint", False),
        ("npm run lint", False),
    ],
)
def test_a_script_must_be_in_the_package_that_the_command_names(command, is_missing):
    files = {
        "api/package.json": '{"name": "@shop/api", "scripts": {"build": "tsc"}}',
        "web/package.json": '{"scripts": {"lint": "eslint ."}}',
    }
    assert bool(findings(f"Run `{command}`.", files=files)) == is_missing


def test_a_package_that_several_projects_have_is_not_guessed():
    files = {
        f"{project}/app/{name}.py": "def blueprint(): ..."
        for project in ("blog", "wiki")
        for name in ("__init__", "routes")
    }
    assert findings(new("mail/app/main.py", "from app.routes import blueprints"), files=files) == []
    assert findings(new("wiki/app/main.py", "from app.routes import blueprints"), files=files)


def test_a_block_headed_by_a_bare_file_name_does_not_move_that_file():
    badge = "- Create: `parts/Badge.tsx`\n- Create: `parts/Row.tsx`\n\n**Step 1: Badge.tsx**\n\n```tsx\nexport default 1;\n```"
    at_root = {"tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./*"]}}}'}
    assert findings(badge, page("import Badge from '@/parts/Badge';"), files=at_root) == []
