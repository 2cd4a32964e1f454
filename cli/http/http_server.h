// A small HTTP server, with a thread for each client and a limit on all that a client can make it hold.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "formats/bytes/file.h"

namespace corescope {

struct ListenAddress {
  std::string address;
  uint16_t port = 0;  ///< 0 for any that is free.

  /// "127.0.0.1:3001", "localhost:3001" or "[::1]:3001". A port alone is on loopback. Throws `UsageError`.
  static ListenAddress parse(std::string_view flag, const std::string& text);
  bool is_loopback() const;
};

/// A socket that listens. It may be served in a child process.
struct HttpPort {
  File socket;
  bool is_v6 = false;
  std::string url;  ///< With no path.
};

/// Throws if it cannot.
HttpPort listen_on(std::string_view flag, const ListenAddress& where);

struct HttpHead {
  std::string method;
  std::string target;
  /// By their names in lower case. The values of a repeated one are joined by commas.
  std::map<std::string, std::string> fields;
  std::string peer;  ///< The client's address.

  std::string field(const std::string& name) const { return fields.contains(name) ? fields.at(name) : ""; }
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::map<std::string, std::string> fields;
};

/// What is served. Its functions are called on several threads at once.
struct HttpService {
  size_t most_body_bytes = 0;
  /// With too many connections, the oldest is closed. Otherwise the new one is refused.
  bool drops_oldest_client = false;
  std::vector<int> ending_signals;
  /// May be empty. It is called once, when those signals are taken.
  std::function<void()> serving;
  std::function<HttpResponse(unsigned status, const std::string& reason)> refusal;
  /// Decided before the body is read. Empty if the request may go on.
  std::function<std::optional<HttpResponse>(const HttpHead&)> refuse_head;
  /// The stop is requested if the client hangs up.
  std::function<HttpResponse(const HttpHead&, std::string_view body, const std::stop_token&)> answer;
};

/// Until one of the service's signals arrives.
void serve_http(HttpPort port, const HttpService& service);

}  // namespace corescope
