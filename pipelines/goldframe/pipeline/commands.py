"""The commands that a step may name, each with its public function."""

FUNCTIONS = {
    "dataset create": "create_dataset",
    "dataset show": "show_dataset",
    "dataset add": "add_item",
    "dataset set": "set_cases",
    "dataset remove": "remove_cases",
    "dataset apply": "apply_sheet",
    "dataset from-bench": "from_bench",
    "dataset validate": "validate",
    "dataset stats": "stats",
    "dataset diff": "diff",
    "dataset dedupe": "dedupe",
    "dataset overlap": "overlap",
    "dataset split": "split",
    "dataset sample": "sample",
    "workflow dataset list": "list_cases",
    "workflow dataset generate": "generate_cases",
    "workflow dataset migrate": "migrate_cases",
    "workflow test": "evaluate_workflow",
    "bench": "bench",
    "score": "score",
    "check": "check",
    "compare": "compare",
    "gate": "gate",
    "history": "history",
    "agreement": "agreement",
    "review": "review",
    "sql": "query",
    "snapshot": "snapshot",
    "convert": "convert",
    "formats": "list_formats",
    "assert": "assert_no_rows",
}
_WORKFLOW_EDITORS = ("workflow dataset generate", "workflow dataset migrate")
# These change a file in place.
EDITORS = ("dataset add", "dataset set", "dataset remove", "dataset apply", "workflow test", *_WORKFLOW_EDITORS)
# These write a file even when no option names an output.
WRITE_BY_DEFAULT = ("dataset create", "dataset split", *_WORKFLOW_EDITORS)
# These call a target or an evaluator, whose answers no file can vouch for.
RUN_USERS_CODE = ("bench", "score", "workflow test", "workflow dataset generate")
