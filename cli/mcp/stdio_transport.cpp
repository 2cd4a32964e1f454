#include "cli/mcp/stdio_transport.h"

#include <unistd.h>

#include <future>
#include <list>

#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr size_t kMostOpenRequests = 32;

class StdioSession {
 public:
  explicit StdioSession(McpServer& server) : server_(server) {}

  void take_bytes(std::string_view bytes) {
    while (!bytes.empty()) {
      const bool ends = bytes.find('\n') != std::string_view::npos;
      line_ += take_until(bytes, '\n').substr(0, kMostMessageBytes + 1 - line_.size());
      if (ends) take_line();
    }
  }

  void take_line() {
    const std::string line = std::exchange(line_, {});
    if (line.size() > kMostMessageBytes) {
      send(rpc_error({}, RpcCode::invalid_request,
                     fmt::format("the message is longer than {} bytes", kMostMessageBytes)));
    } else if (!trimmed(line).empty()) {
      take(RpcMessage::parse(line));
    }
  }

 private:
  struct OpenRequest {
    Json id;
    std::stop_source stop;
    std::future<void> done;
  };

  void send(const Json& reply) {
    const std::scoped_lock lock(mutex_);
    // With nobody to read it, there is nobody to serve.
    if (!out_.write_all(json_line(reply) + "\n")) std::_Exit(0);
  }

  void take(const RpcMessage& message) {
    open_.remove_if(
        [](const OpenRequest& request) { return request.done.wait_for(0s) == std::future_status::ready; });
    if (!message.refusal.is_null()) send(message.refusal);
    for (OpenRequest& request : open_) {
      if (message.method == "notifications/cancelled" &&
          message.params.value("requestId", Json()) == request.id)
        request.stop.request_stop();
    }
    if (!message.is_request()) return;
    if (message.method != "tools/call") {
      const Json reply = server_.answer(message, agreed_, {});
      if (message.method == "initialize" && reply.contains("result"))
        agreed_ = reply["result"]["protocolVersion"];
      send(reply);
    } else if (open_.size() >= kMostOpenRequests) {
      send(rpc_error(message.id, RpcCode::internal_error,
                     fmt::format("{} calls are open already; wait for their answers", kMostOpenRequests)));
    } else {
      OpenRequest& request = open_.emplace_back(OpenRequest{message.id, {}, {}});
      request.done =
          std::async(std::launch::async, [this, message, agreed = agreed_, stop = request.stop.get_token()] {
            const Json reply = server_.answer(message, agreed, stop);
            if (!stop.stop_requested()) send(reply);
          });
    }
  }

  McpServer& server_;
  std::string line_;
  std::string agreed_;
  std::mutex mutex_;
  File out_{::dup(STDOUT_FILENO)};
  std::list<OpenRequest> open_;
};

}  // namespace

void serve_stdio(McpServer& server) {
  StdioSession session(server);
  File(::dup(STDIN_FILENO)).read_pieces([&session](std::string_view bytes) { session.take_bytes(bytes); });
  session.take_line();
}

}  // namespace corescope
