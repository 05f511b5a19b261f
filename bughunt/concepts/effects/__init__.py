"""What code does to the world outside its database, where no rollback reaches."""
