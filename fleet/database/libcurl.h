#pragma once

#include <curl/curl.h>

namespace corescope {

/// The functions of libcurl that corescope calls, each without its prefix `curl_`.
struct Libcurl {
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_escape) easy_escape;
  decltype(&curl_easy_getinfo) easy_getinfo;
  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_perform) easy_perform;
  decltype(&curl_easy_reset) easy_reset;
  decltype(&curl_easy_setopt) easy_setopt;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_free) free;
  decltype(&curl_global_init) global_init;
  decltype(&curl_mime_addpart) mime_addpart;
  decltype(&curl_mime_data) mime_data;
  decltype(&curl_mime_filename) mime_filename;
  decltype(&curl_mime_free) mime_free;
  decltype(&curl_mime_init) mime_init;
  decltype(&curl_mime_name) mime_name;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
};

/// Loads and sets up libcurl at the first call, and throws if it is not installed. Linking it instead would
/// put some 30 libraries and 5 MB into every command, including the recorder, which runs as root and never
/// uses a network.
const Libcurl& libcurl();

}  // namespace corescope
