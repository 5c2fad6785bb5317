#include "formats/memprof/yaml/stream.h"

// Aliases of aliases can stand for any amount of text. An event counts with its text and some punctuation.
enum { MOST_EXPANSION = 100, PUNCTUATION_SIZE = 4 };

static void give(struct yaml_stream *stream, struct event *events, size_t count)
{
    stream->next = events;
    stream->end = events + count;
}

void stream_fail(struct yaml_stream *stream, yaml_mark_t place, const char *format, ...)
{
    if (stream->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *cause = text_format_list(format, arguments);
    va_end(arguments);
    error_set(stream->error, "line %zu, column %zu: %s", place.line + 1, place.column + 1, cause);
    free(cause);
    stream->failed = true;
    stream->current = (struct event){.type = YAML_NO_EVENT};
    give(stream, &stream->current, 1);
}

static yaml_mark_t place_of_offset(struct bytes text, size_t offset)
{
    yaml_mark_t place = {0};
    for (size_t i = 0; i < MIN(offset, text.size); i++) {
        place.line += text.data[i] == '\n';
        place.column = text.data[i] == '\n' ? 0 : place.column + 1;
    }
    return place;
}

static void fail_to_parse(struct yaml_stream *stream)
{
    const yaml_parser_t *parser = &stream->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    if (parser->error == YAML_READER_ERROR)
        stream_fail(stream, place_of_offset(stream->text, parser->problem_offset), "broken YAML: %s", parser->problem);
    else if (parser->context)
        stream_fail(stream, parser->problem_mark, "broken YAML: %s, %s from line %zu", parser->problem, parser->context,
                    parser->context_mark.line + 1);
    else
        stream_fail(stream, parser->problem_mark, "broken YAML: %s", parser->problem);
}

static const char *anchor_of(const yaml_event_t *parsed)
{
    switch (parsed->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)parsed->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)parsed->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)parsed->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

static void open_alias(struct yaml_stream *stream)
{
    const char *name = (const char *)stream->parsed.data.alias.anchor;
    yaml_mark_t place = stream->parsed.start_mark;
    if (stream->digest && digest_open_run(stream->digest, place.index, stream->open_brackets))
        return;
    if (!anchors_follow(&stream->anchors, name))
        stream_fail(stream, place, "the alias *%s has no anchor &%s before it", name, name);
}

// Each of these three is false if it has nothing to give.
static bool give_parsed(struct yaml_stream *stream)
{
    yaml_event_delete(&stream->parsed);
    if (!yaml_parser_parse(&stream->parser, &stream->parsed)) {
        fail_to_parse(stream);
        return false;
    }
    if (stream->parsed.type == YAML_ALIAS_EVENT) {
        open_alias(stream);
        return false;
    }
    stream->current = event_of(&stream->parsed);
    int nesting = event_nesting(&stream->current);
    if (stream->open_brackets || (nesting > 0 && !stream->current.is_bare))
        stream->open_brackets += nesting;
    if (stream->current.type == YAML_DOCUMENT_END_EVENT)
        anchors_free(&stream->anchors);
    anchors_see(&stream->anchors, anchor_of(&stream->parsed), &stream->current, 1);
    give(stream, &stream->current, 1);
    return true;
}

static bool give_digested(struct yaml_stream *stream)
{
    struct shape *shape = stream->digest ? digest_next_node(stream->digest) : NULL;
    if (!shape)
        return false;
    anchors_see(&stream->anchors, NULL, shape->events, shape->event_count);
    give(stream, shape->events, shape->event_count);
    return true;
}

static bool give_replayed(struct yaml_stream *stream)
{
    struct event *event = anchors_replay(&stream->anchors);
    if (!event)
        return false;
    give(stream, event, 1);
    stream->replayed_size += event->text.size + PUNCTUATION_SIZE;
    if (stream->replayed_size / MOST_EXPANSION > stream->text.size)
        stream_fail(stream, stream->parsed.start_mark, "the aliases stand for more than %d times the size of the file",
                    MOST_EXPANSION);
    return true;
}

void stream_refill(struct yaml_stream *stream)
{
    while (!stream->failed && !give_digested(stream) && !give_replayed(stream) && !give_parsed(stream))
        ;
}

void stream_init(struct yaml_stream *stream, struct bytes text, struct digest *digest, struct error *error)
{
    *stream = (struct yaml_stream){.text = text, .digest = digest, .error = error};
    parser_open(&stream->parser, digest ? buffer_bytes(&digest->text) : text);
    stream_refill(stream);
    stream_take(stream, YAML_STREAM_START_EVENT);
}

void stream_deinit(struct yaml_stream *stream)
{
    yaml_event_delete(&stream->parsed);
    yaml_parser_delete(&stream->parser);
    anchors_free(&stream->anchors);
    buffer_free(&stream->string);
}
