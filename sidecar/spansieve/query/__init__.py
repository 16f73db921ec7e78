"""Questions about stored runs. The pages, the JSON API and the commands all ask through here."""
