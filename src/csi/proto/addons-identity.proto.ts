/** CSI-Addons' Identity service. */
export default `
syntax = "proto3";
package identity;

service Identity {
  rpc GetIdentity(GetIdentityRequest) returns (GetIdentityResponse);
  rpc GetCapabilities(GetCapabilitiesRequest) returns (GetCapabilitiesResponse);
  rpc Probe(ProbeRequest) returns (ProbeResponse);
}
message GetIdentityRequest {}
message GetIdentityResponse { string name = 1; string vendor_version = 2; }
message GetCapabilitiesRequest {}
message GetCapabilitiesResponse { repeated Capability capabilities = 1; }
message ProbeRequest {}
message ProbeResponse { csi.v1.BoolValue ready = 1; }

message Capability {
  message Service {
    enum Type {
      UNKNOWN = 0;
      CONTROLLER_SERVICE = 1;
      NODE_SERVICE = 2;
    }
    Type type = 1;
  }
  Service service = 1;
  message NetworkFence {
    enum Type {
      UNKNOWN = 0;
      NETWORK_FENCE = 1;
      GET_CLIENTS_TO_FENCE = 2;
    }
    Type type = 1;
  }
  NetworkFence network_fence = 3;
}
`;
