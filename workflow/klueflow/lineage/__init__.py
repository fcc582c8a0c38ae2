"""The auditor's tools. They read recorded results, and check nothing out."""
