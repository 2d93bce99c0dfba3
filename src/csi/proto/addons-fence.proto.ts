/** CSI-Addons' network fence service. */
export default `
syntax = "proto3";
package fence;

service FenceController {
  rpc FenceClusterNetwork(FenceClusterNetworkRequest) returns (FenceClusterNetworkResponse);
  rpc UnfenceClusterNetwork(UnfenceClusterNetworkRequest) returns (UnfenceClusterNetworkResponse);
  rpc ListClusterFence(ListClusterFenceRequest) returns (ListClusterFenceResponse);
  rpc GetFenceClients(GetFenceClientsRequest) returns (GetFenceClientsResponse);
}
message FenceClusterNetworkRequest {
  map<string, string> parameters = 1;
  map<string, string> secrets = 2;
  repeated CIDR cidrs = 3;
}
message FenceClusterNetworkResponse {}
message UnfenceClusterNetworkRequest {
  map<string, string> parameters = 1;
  map<string, string> secrets = 2;
  repeated CIDR cidrs = 3;
}
message UnfenceClusterNetworkResponse {}
message ListClusterFenceRequest { map<string, string> parameters = 1; map<string, string> secrets = 2; }
message ListClusterFenceResponse { repeated CIDR cidrs = 1; }
message GetFenceClientsRequest { map<string, string> parameters = 1; map<string, string> secrets = 2; }
message GetFenceClientsResponse { repeated ClientDetails clients = 1; }

message CIDR { string cidr = 1; }
message ClientDetails { string id = 1; repeated CIDR addresses = 2; }
`;
