import { type DescFile, type DescService, fromBinary, toBinary } from "@bufbuild/protobuf";
import { type FileDescriptorProto, FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { Server } from "@grpc/grpc-js";
import { loadSync, type MessageTypeDefinition } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import { protoPath as healthProtoPath } from "grpc-health-check";

export function addReflection(server: Server, services: readonly DescService[]): void {
  const files = new Set(services.flatMap((service) => withImports(service.file)));
  const fileDescriptorProtos = [...[...files].map(({ proto }) => proto), healthFile()].map((proto) =>
    Buffer.from(toBinary(FileDescriptorProtoSchema, proto)),
  );
  // Of a loaded package, it reads only these descriptors.
  new ReflectionService({ all: { fileDescriptorProtos } as MessageTypeDefinition<object, object> }).addToServer(server);
}

function withImports(file: DescFile): DescFile[] {
  return [file, ...file.dependencies.flatMap(withImports)];
}

/** proto-loader leaves "Entry" off the names of map entries, and other clients then refuse the whole file. */
function healthFile(): FileDescriptorProto {
  const request = loadSync(healthProtoPath)["grpc.health.v1.HealthCheckRequest"] as MessageTypeDefinition<
    object,
    object
  >;
  const file = fromBinary(FileDescriptorProtoSchema, Buffer.concat(request.fileDescriptorProtos));
  for (const message of file.messageType) {
    for (const entry of message.nestedType.filter(
      ({ name, options }) => options?.mapEntry && !name.endsWith("Entry"),
    )) {
      for (const field of message.field) if (field.typeName === entry.name) field.typeName += "Entry";
      entry.name += "Entry";
    }
  }
  return file;
}
