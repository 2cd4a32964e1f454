#include "cli/mcp/http_transport.h"

#include <absl/strings/ascii.h>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <poll.h>
#include <re2/re2.h>

#include <future>
#include <list>

#include "cli/mcp/http_rules.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMostConnections = 32;
constexpr uint32_t kMostHeadBytes = 16 << 10;
/// For a client to send a request or take a reply. Once it has shown its token, it may idle for longer.
constexpr Nanos kPatience = 10s;
constexpr Nanos kLongestIdle = 2min;

http::response<http::string_body> response_of(const HttpReply& reply, bool keeps_alive) {
  http::response<http::string_body> response;
  response.result(reply.status);
  for (const auto& [name, value] : reply.fields) response.set(name, value);
  response.set(http::field::cache_control, "no-store");
  if (!reply.body.is_null()) {
    response.set(http::field::content_type, "application/json");
    response.body() = json_line(reply.body);
  }
  response.keep_alive(keeps_alive);
  response.prepare_payload();
  return response;
}

/// One client, on a thread of its own. Its operations are asynchronous only so that they can time out.
class Connection {
 public:
  Connection(McpServer& server, const std::string& token, tcp::socket socket)
      : server_(server), token_(token) {
    const tcp protocol = socket.local_endpoint().protocol();
    stream_.socket().assign(protocol, socket.release());
    stream_.socket().set_option(tcp::no_delay(true));
  }

  void serve(const std::stop_token& stop) {
    const std::stop_callback end(stop, [this] { asio::post(context_, [this] { stream_.close(); }); });
    for (Nanos patience = kPatience; serve_request(patience, stop); patience = kLongestIdle) {
    }
    // Closing with bytes unread would reset the connection, and the client might never see why it was
    // refused.
    error_code ignored;
    // NOLINTNEXTLINE(bugprone-unused-return-value): it returns the same error.
    stream_.socket().shutdown(tcp::socket::shutdown_send, ignored);
    std::array<char, 16384> unread{};
    for (const auto until = std::chrono::steady_clock::now() + 1s;
         std::chrono::steady_clock::now() < until;) {
      if (await(1s, [&](auto done) { stream_.async_read_some(asio::buffer(unread), done); })) break;
    }
    stream_.close();
  }

 private:
  template <class Start>
  error_code await(Nanos patience, const Start& start) {
    error_code result;
    stream_.expires_after(patience);
    start([&result](error_code error, size_t /*bytes*/) { result = error; });
    context_.restart();
    context_.run();
    return result;
  }

  /// True if the connection goes on.
  bool send(const HttpReply& reply, bool keeps_alive) {
    const auto response = response_of(reply, keeps_alive);
    return !await(kPatience, [&](auto done) { http::async_write(stream_, response, done); }) && keeps_alive;
  }

  bool refuse_for(error_code error) {
    if (error == http::error::body_limit)
      return send(http_refusal(413, fmt::format("the body is longer than {} bytes", kMostMessageBytes)),
                  false);
    if (error == http::error::header_limit)
      return send(http_refusal(431, fmt::format("the header is longer than {} bytes", kMostHeadBytes)),
                  false);
    const bool is_malformed = error.category() == make_error_code(http::error::bad_method).category() &&
                              error != http::error::end_of_stream;
    return is_malformed &&
           send(http_refusal(400, "this is no whole HTTP request: " + error.message()), false);
  }

  /// A client that hangs up gives up its call.
  HttpReply answer_while_connected(const HttpHead& head, const std::string& body,
                                   const std::stop_token& stop) {
    std::stop_source given_up;
    auto reply = std::async(std::launch::async,
                            [&] { return answer_post(server_, head, body, given_up.get_token()); });
    while (reply.wait_for(50ms) != std::future_status::ready) {
      pollfd client{stream_.socket().native_handle(), POLLRDHUP, 0};
      if (stop.stop_requested() || ::poll(&client, 1, 0) > 0) given_up.request_stop();
    }
    return reply.get();
  }

  bool serve_request(Nanos patience, const std::stop_token& stop) {
    http::request_parser<http::string_body> parser;
    parser.header_limit(kMostHeadBytes);
    parser.body_limit(kMostMessageBytes);
    if (const error_code error =
            await(patience, [&](auto done) { http::async_read_header(stream_, buffer_, parser, done); }))
      return refuse_for(error);
    HttpHead head{std::string(parser.get().method_string()), std::string(parser.get().target()), {}};
    for (const auto& field : parser.get()) {
      const auto [entry, added] =
          head.fields.try_emplace(absl::AsciiStrToLower(std::string(field.name_string())));
      entry->second += (added ? "" : ",") + std::string(field.value());
    }
    if (const auto refusal = refuse_head(head, token_)) return send(*refusal, false);
    if (const error_code error =
            await(kPatience, [&](auto done) { http::async_read(stream_, buffer_, parser, done); }))
      return refuse_for(error);
    return send(answer_while_connected(head, parser.get().body(), stop), parser.get().keep_alive());
  }

  McpServer& server_;
  const std::string& token_;
  asio::io_context context_{1};
  boost::beast::tcp_stream stream_{context_};
  boost::beast::flat_buffer buffer_{kMostMessageBytes + kMostHeadBytes};
};

class Listener {
 public:
  Listener(McpServer& server, const ListenAddress& where, const std::string& token)
      : server_(server), token_(token) {
    try {
      acceptor_ = tcp::acceptor(context_, {asio::ip::make_address(where.address), where.port});
    } catch (const boost::system::system_error& error) {
      throw Error("cannot listen on port {} of {}: {}; give --listen another", where.port, where.address,
                  error.code().message());
    }
  }

  std::string url() const {
    const tcp::endpoint own = acceptor_.local_endpoint();
    return fmt::format("http://{}:{}/mcp", own.address().is_v6() ? "[::1]" : own.address().to_string(),
                       own.port());
  }

  void run() {
    signals_.async_wait([this](error_code /*error*/, int /*number*/) { context_.stop(); });
    accept();
    context_.run();
    for (Served& one : served_) one.thread.request_stop();
  }

 private:
  struct Served {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      // Out of descriptors, say: they come back as clients leave.
      if (error) std::this_thread::sleep_for(100ms);
      if (!error) admit(std::move(socket));
      accept();
    });
  }

  void admit(tcp::socket socket) {
    served_.remove_if([](const Served& one) { return one.is_over.load(); });
    if (served_.size() >= kMostConnections) {
      HttpReply reply =
          http_refusal(503, fmt::format("{} connections are open already; try again", kMostConnections));
      reply.fields["Retry-After"] = "1";
      error_code ignored;
      http::write(socket, response_of(reply, false), ignored);
      return;
    }
    Served& one = served_.emplace_back();
    one.thread = std::jthread([this, &one, socket = std::move(socket)](const std::stop_token& stop) mutable {
      try {
        Connection(server_, token_, std::move(socket)).serve(stop);
      } catch (const std::exception& error) {
        print_warning(fmt::format("a connection failed: {}", error.what()));
      }
      one.is_over = true;
    });
  }

  McpServer& server_;
  const std::string& token_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::signal_set signals_{context_, SIGINT, SIGTERM};
  std::list<Served> served_;
};

}  // namespace

ListenAddress ListenAddress::parse(const std::string& text) {
  std::string host;
  int port = 0;
  if (!RE2::FullMatch(text, R"((?:\[?([^\]]*)\]?:)?(\d{1,5}))", &host, &port) || port > UINT16_MAX)
    throw UsageError("--listen cannot be '{}'; give an address and a port, such as 127.0.0.1:3001", text);
  if (host == "localhost" || text.find(':') == std::string::npos) host = "127.0.0.1";
  error_code error;
  if (!asio::ip::make_address(host, error).is_loopback() || error)
    throw UsageError(
        "--listen takes only a loopback address, and '{}' is none; give 127.0.0.1:{}, and reach it through "
        "an ssh tunnel",
        host, port);
  return {host, static_cast<uint16_t>(port)};
}

void serve_http(McpServer& server, const ListenAddress& where, const std::string& token,
                const std::function<void(const std::string&)>& listening) {
  Listener listener(server, where, token);
  listening(listener.url());
  listener.run();
}

}  // namespace corescope
