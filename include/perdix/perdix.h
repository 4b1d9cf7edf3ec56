/* perdix for C and for other languages: libperdix.so. Each function does what its namesake in the C++ API does.
 *
 * Several threads may use a handle at once, except a reader, and except to free it or to hand it to a batch. Freeing
 * NULL does nothing.
 * In a struct that starts with `size`, set that to its sizeof; a field that is zero has its default.
 * Streams that are closed with a `reason` end as failed, unless it is NULL or empty. */
#ifndef PERDIX_PERDIX_H
#define PERDIX_PERDIX_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perdix_producer perdix_producer;
typedef struct perdix_stream perdix_stream;
typedef struct perdix_vocabulary perdix_vocabulary;
typedef struct perdix_batch perdix_batch;
typedef struct perdix_reader perdix_reader;

typedef enum perdix_status {
  PERDIX_FAILED = -1, /* perdix_last_error says why. */
  PERDIX_OK = 0,
  PERDIX_NOT_STORED = 1 /* The call was sound, but its record, or some that it waited for, will not be in history. */
} perdix_status;

enum { PERDIX_LEVEL_TRACE, PERDIX_LEVEL_DEBUG, PERDIX_LEVEL_INFO, PERDIX_LEVEL_WARNING, PERDIX_LEVEL_ERROR };
enum { PERDIX_ROLE_NONE, PERDIX_ROLE_SYSTEM, PERDIX_ROLE_USER, PERDIX_ROLE_ASSISTANT };
enum { PERDIX_OVERFLOW_WAIT, PERDIX_OVERFLOW_DROP };
enum { PERDIX_CURRENT_DEVICE = -1 };
enum { PERDIX_EXIT_CLEAN, PERDIX_EXIT_FAILING, PERDIX_EXIT_UNKNOWN, PERDIX_EXIT_ABRUPT };

/* DLPack's numbers. */
enum { PERDIX_DEVICE_CPU = 1, PERDIX_DEVICE_CUDA = 2 };
enum {
  PERDIX_TYPE_INT = 0,
  PERDIX_TYPE_UINT = 1,
  PERDIX_TYPE_FLOAT = 2,
  PERDIX_TYPE_BFLOAT = 4,
  PERDIX_TYPE_COMPLEX = 5,
  PERDIX_TYPE_BOOL = 6
};

typedef struct perdix_options {
  size_t size;
  size_t ring_bytes;
  int64_t patience_ms;
  int32_t overflow;
  int32_t lowest_level;
  int64_t echo;
} perdix_options;

typedef struct perdix_decoding {
  size_t size;
  const uint32_t* end_tokens;
  size_t end_token_count;
  const char* const* stop;
  size_t stop_count;
  uint64_t keep_special; /* Not zero: special tokens are part of the text. */
} perdix_decoding;

typedef struct perdix_label {
  const char* key;
  const char* value;
} perdix_label;

/* Someone else's array. It has the layout of DLPack's DLTensor. */
typedef struct perdix_array {
  const void* data;
  int32_t device_type;
  int32_t device;
  int32_t dimensions;
  uint8_t type;
  uint8_t bits;
  uint16_t lanes; /* 1 */
  const int64_t* shape;
  const int64_t* strides; /* In elements. NULL if it is row-major. */
  uint64_t byte_offset;
} perdix_array;

const char* perdix_version(void);
/* One line about this thread's last PERDIX_FAILED. It lasts until the next. */
const char* perdix_last_error(void);

/* Waits for every producer's kernels as `exit` does, for a process that is about to end without it. Close the producers
 * afterwards. PERDIX_EXIT_UNKNOWN waits up to the patience, but leaves it to `exit` to wait longer or to give up.
 * PERDIX_EXIT_ABRUPT is for `_exit`. It waits for no kernel, and only in a container's first process for the daemon. */
perdix_status perdix_prepare_exit(int kind);
/* For a pool's worker. While it is idle, SIGTERM closes its producers before it kills, so their streams are not lost.
 */
perdix_status perdix_set_idle(int is_idle);

/* `options` may be NULL. */
perdix_status perdix_producer_create(const perdix_options* options, perdix_producer** producer);
perdix_status perdix_producer_flush(perdix_producer* producer);
perdix_status perdix_producer_close(perdix_producer* producer);
perdix_status perdix_producer_close_with_reason(perdix_producer* producer, const char* reason);
void perdix_producer_free(perdix_producer* producer);

/* Adds the labels `host` and, if a launcher has given one, `rank`, unless they are among those given. */
perdix_status perdix_stream_open(perdix_producer* producer, const char* name, const perdix_label* labels,
                                 size_t label_count, perdix_stream** stream);
perdix_status perdix_stream_write(perdix_stream* stream, int level, int role, const void* data, size_t length);
/* Writes a record from a template in Python's format syntax, whose fields are the arrays, or several if it is long. If
 * any array is on a GPU, a kernel on `cuda_stream` reads it, and the stream's later records still come after it. */
perdix_status perdix_stream_print(perdix_stream* stream, int level, int role, const char* text, size_t length,
                                  const perdix_array* arrays, size_t array_count, void* cuda_stream);
/* Stores the name that readers see, and a NUL. A capacity of 256 is always enough. */
perdix_status perdix_stream_name(perdix_stream* stream, char* name, size_t capacity);
/* Stores a perdix::Writer for kernels on a GPU, and its size. */
perdix_status perdix_stream_writer(perdix_stream* stream, int device, void* writer, size_t capacity, size_t* size);
void perdix_stream_close(perdix_stream* stream);
void perdix_stream_close_with_reason(perdix_stream* stream, const char* reason);
/* Ends the stream after the work that is queued on `cuda_stream`, and waits for nothing. */
void perdix_stream_close_after(perdix_stream* stream, void* cuda_stream, const char* reason);
void perdix_stream_free(perdix_stream* stream);

perdix_status perdix_vocabulary_from_file(const char* path, perdix_vocabulary** vocabulary);
perdix_status perdix_vocabulary_from_text(const char* text, size_t length, perdix_vocabulary** vocabulary);
void perdix_vocabulary_free(perdix_vocabulary* vocabulary);

perdix_status perdix_batch_create(perdix_producer* producer, const perdix_vocabulary* vocabulary, size_t rows,
                                  perdix_batch** batch);
/* On success the stream is the batch's, and its handle is like a closed one. `decoding` may be NULL. */
perdix_status perdix_batch_assign(perdix_batch* batch, size_t row, perdix_stream* stream,
                                  const perdix_decoding* decoding, void* cuda_stream);
perdix_status perdix_batch_release(perdix_batch* batch, size_t row, void* cuda_stream);
/* Emits integers of the shape (rows) or (rows, n). A negative one stands for no token. If they are on a GPU, a kernel
 * on `cuda_stream` reads them. */
perdix_status perdix_batch_emit(perdix_batch* batch, const perdix_array* tokens, void* cuda_stream);
/* Stores a perdix::TokenWriter for kernels on a GPU, and its size. A batch serves one GPU. */
perdix_status perdix_batch_writer(perdix_batch* batch, int device, void* writer, size_t capacity, size_t* size);
void perdix_batch_close(perdix_batch* batch);
void perdix_batch_close_with_reason(perdix_batch* batch, const char* reason);
void perdix_batch_free(perdix_batch* batch);

/* Reading. The fields are those of reader.hpp, and later versions add more at the end. No string is NULL. */

enum { PERDIX_FOLLOW_NO, PERDIX_FOLLOW_UNTIL_ENDED, PERDIX_FOLLOW_FOREVER };
enum { PERDIX_EVENT_RECORD, PERDIX_EVENT_GAP, PERDIX_EVENT_END };
enum {
  PERDIX_VALUE_NULL,
  PERDIX_VALUE_BOOL,
  PERDIX_VALUE_INT,
  PERDIX_VALUE_UINT,
  PERDIX_VALUE_FLOAT,
  PERDIX_VALUE_STRING,
  PERDIX_VALUE_LIST
};

typedef struct perdix_read_options {
  size_t size;
  const char* const* hosts;
  size_t host_count;
  int64_t follow;
} perdix_read_options;

typedef struct perdix_value {
  int32_t type;
  size_t count; /* Of a string's bytes, or a list's items. */
  union {
    int64_t integer; /* Also a bool. */
    uint64_t unsigned_integer;
    double real;
    const char* string;
    const struct perdix_value* items;
  } as;
} perdix_value;

/* A number that is absent or unknown is -1. Times are nanoseconds since 1970. */
typedef struct perdix_event {
  int32_t kind;
  uint32_t run;
  const char* stream;
  int64_t time;
  const char* text; /* A NUL follows it. */
  size_t length;
  int32_t level;
  int32_t role;
  const perdix_value* values;
  size_t value_count;
  int64_t token;
  const uint32_t* block; /* Three numbers each, or NULL. */
  const uint32_t* thread;
  const char* file;
  uint32_t line;
  int32_t exit;
  const char* reason;
  const char* message;
  int64_t missing_records;
  int64_t missing_bytes;
  int64_t early;
  const char* const* metric_names;
  const perdix_value* metric_values;
  size_t metric_count;
} perdix_event;

typedef struct perdix_stream_info {
  const char* name;
  const char* state;
  const char* reason;
  const char* host;
  uint32_t run;
  int32_t exit;
  uint64_t records;
  uint64_t bytes;
  uint64_t dropped;
  int64_t attention;
  int64_t killed;
  const perdix_label* labels;
  size_t label_count;
  int64_t opened;
  int64_t updated;
  int64_t tokens;
  double tokens_per_second;
  double time_to_first_token;
  double quiet;
  int64_t silent_since;
} perdix_stream_info;

/* `options` may be NULL. */
perdix_status perdix_reader_open(const char* const* patterns, size_t pattern_count, const perdix_read_options* options,
                                 perdix_reader** reader);
/* Waits for the next event, which lasts until the next call. It is NULL once there are no more. */
perdix_status perdix_reader_next(perdix_reader* reader, const perdix_event** event);
/* The same for an event loop: it does not wait, and the event is also NULL if none is at hand. */
perdix_status perdix_reader_poll(perdix_reader* reader, const perdix_event** event);
/* After a poll with no event: 0 if there are no more. Otherwise 1, and the arguments for poll(2) to wait with. */
int perdix_reader_waiting(const perdix_reader* reader, int* fd, int* timeout_ms);
void perdix_reader_free(perdix_reader* reader);

/* Calls `visit` for each stream that matches. What it is given lasts until it returns. */
perdix_status perdix_list_streams(const char* const* patterns, size_t pattern_count, const perdix_read_options* options,
                                  void (*visit)(const perdix_stream_info* info, void* context), void* context);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
