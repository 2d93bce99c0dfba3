import { Client, credentials, Metadata } from "@grpc/grpc-js";
import { DRIVER_CODES, DriverError } from "../kube/driver.js";
import { invariant } from "../kube/errors.js";
import { socketPathOf } from "./endpoint.js";
import { type ServiceName, serviceDefinition } from "./protocols.js";

/** Calls to a plugin's socket. While the plugin restarts they wait for it, up to their deadline. */
export class Channel {
  private readonly client: Client;

  constructor(
    endpoint: string,
    private readonly timeoutMs: number,
  ) {
    this.client = new Client(`unix://${socketPathOf(endpoint)}`, credentials.createInsecure(), {
      "grpc.default_authority": "localhost",
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 1000,
    });
  }

  /** Rejects with a `DriverError`. */
  call<Response>(service: ServiceName, method: string, request: object = {}): Promise<Response> {
    const definition = serviceDefinition(service)[method];
    invariant(definition, `${service} has a method ${method}`);
    return new Promise((resolve, reject) => {
      this.client.makeUnaryRequest(
        definition.path,
        definition.requestSerialize,
        definition.responseDeserialize,
        request,
        new Metadata({ waitForReady: true }),
        { deadline: Date.now() + this.timeoutMs },
        (error, response) => {
          if (error) reject(new DriverError(DRIVER_CODES[error.code] ?? "Unknown", error.details));
          else resolve(response);
        },
      );
    });
  }

  close(): void {
    this.client.close();
  }
}
