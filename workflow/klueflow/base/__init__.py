"""What every other package uses: errors, files, Hangul, and the lookup of tasks and kinds."""
