version: v2
clean: true
plugins:
  - local: protoc-gen-es
    out: sdk/gen
    opt:
      - target=ts
      - import_extension=ts
  # The few calls that a device makes outside MessageService. Whole services would take 10 kB of its 50.
  - local: protoc-gen-es
    out: sdk/device/gen
    opt:
      - target=ts
      - import_extension=ts
    types:
      - messagebox.v1.AdminService.GetSettings
      - messagebox.v1.EndpointService.Enroll
      - messagebox.v1.EndpointService.GetSubscriptions
      - messagebox.v1.EndpointService.SetSubscriptions
      - messagebox.v1.MailboxService.ListMessages
    exclude_types:
      - messagebox.v1.Endpoint
      - messagebox.v1.Event
      - messagebox.v1.Listener
      - messagebox.v1.MailboxSettings
      - messagebox.v1.Message
  # A folder of its own, because `clean` empties it.
  - local: [tsx, docs/reference-plugin.ts]
    out: docs/reference
    opt:
      - target=ts
