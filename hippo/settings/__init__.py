"""The settings of the machine and of a workspace, `$HIPPO_HOME`, and which paths hippo may go to."""
