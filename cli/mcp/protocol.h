// JSON-RPC and the revisions of the Model Context Protocol, on any transport.
#pragma once

#include <nlohmann/json.hpp>

#include <semaphore>

#include "cli/mcp/toolbox.h"

namespace corescope {

inline constexpr size_t kMostMessageBytes = 64 << 10;
inline constexpr ptrdiff_t kMostRunningCalls = 4;

/// It needs no handshake, and each request names it.
inline constexpr std::string_view kStatelessRevision = "2026-07-28";
/// The latest first.
inline constexpr std::array<std::string_view, 2> kHandshakeRevisions = {"2025-11-25", "2025-06-18"};

enum class RpcCode : int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  no_such_method = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  header_mismatch = -32020,
  unsupported_revision = -32022,
};

Json rpc_error(const Json& id, RpcCode code, const std::string& message);
Json unsupported_revision_error(const Json& id, const std::string& requested);

struct RpcMessage {
  Json id;             ///< Null in a notification.
  std::string method;  ///< Empty in a response.
  Json params = Json::object();
  /// If not null, the message is unfit and this is the reply.
  Json refusal;

  static RpcMessage parse(std::string_view text);
  bool is_request() const { return !id.is_null() && !method.empty(); }
  /// The revision that its `_meta` names; empty if none.
  std::string revision() const;
  /// Empty if it has all that the stateless revision asks of a request.
  std::string lack_in_meta() const;
  /// A text among its params; empty if there is none.
  std::string text_of(const char* key) const;
};

/// Keeps nothing of a client from one request to the next. Any thread may use it.
class McpServer {
 public:
  explicit McpServer(Evidence& evidence) : toolbox_(evidence) {}

  /// The reply to a request. `agreed` is the revision of the client's handshake; empty if there was none.
  Json answer(const RpcMessage& request, std::string_view agreed, const std::stop_token& stop);

 private:
  /// Null if there is no such method.
  Json result_of(const RpcMessage& request, std::string_view revision, const std::stop_token& stop);
  Json call_tool(const RpcMessage& request, std::string_view revision, const std::stop_token& stop);

  Toolbox toolbox_;
  std::counting_semaphore<> turns_{kMostRunningCalls};
};

}  // namespace corescope
