import typer

from vadbench.cli import options
from vadbench.files import cache_folder

commands = typer.Typer(help="List or clear the cache of decoded frames, flow and boxes.", no_args_is_help=True)


@commands.command("list")
def list_parts(as_json: options.Json = False) -> None:
    """Show what the cache holds."""
    from vadbench.data.cache import GIGABYTE, usage

    parts = usage()
    for name, (files, size) in parts.items():
        if as_json:
            options.print_json({"name": name, "path": cache_folder() / name, "files": files, "bytes": size})
        else:
            print(f"{size / GIGABYTE:8.2f} GB  {name} ({files} files)")
    if not as_json:
        print(f"{sum(size for _, size in parts.values()) / GIGABYTE:8.2f} GB  in {cache_folder()}")


@commands.command()
def clear() -> None:
    """Delete it. Runs make again what they need."""
    from vadbench.data import cache

    freed = sum(size for _, size in cache.usage().values())
    cache.clear()
    print(f"Freed {freed / cache.GIGABYTE:.2f} GB in {cache_folder()}")
