/** How the kubelet learns of a plugin on its node. */
export default `
syntax = "proto3";
package pluginregistration;

service Registration {
  rpc GetInfo(GetInfoRequest) returns (GetInfoResponse);
  rpc NotifyRegistrationStatus(NotifyRegistrationStatusRequest) returns (NotifyRegistrationStatusResponse);
}
message GetInfoRequest {}
message GetInfoResponse {
  string type = 1;
  string name = 2;
  string endpoint = 3;
  repeated string supported_versions = 4;
}
message NotifyRegistrationStatusRequest { bool plugin_registered = 1; string error = 2; }
message NotifyRegistrationStatusResponse {}
`;
