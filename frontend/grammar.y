/* The shape of PTX. What the shapes mean is in the actions, which parser.h lists by file. */

%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {ptx_yy}
%define api.token.prefix {TOKEN_}
%define api.value.type {struct ptx_value}
%define parse.error custom
%param {void *scanner}
%parse-param {struct ptx_parser *parser}

%code requires {
#include "frontend/parser.h"
}

%code provides {
int ptx_yylex(struct ptx_value *value, void *scanner);
}

%code {
#include <stdio.h>
#include <string.h>

#define YYMAXDEPTH PTX_MOST_PARSER_DEPTH
#define YYMALLOC(size) ptx_arena_array(&parser->scratch, size, 1)
#define YYFREE(memory) (void)(memory)
#define STATEMENT(name) ptx_add_statement(parser, (struct ptx_statement){.kind = PTX_STATEMENT_##name})

static void yyerror(void *scanner, struct ptx_parser *parser, const char *message);
}

%token NAME "a name" INTEGER "an integer" FLOAT "a number" STRING "a string"
%token SUFFIX "a directive" TYPE "a type" SPACE "a state space" VECTOR "a vector length"
%token LINKAGE "a linkage" FUNCTION "a function" CALL "a call" PLAIN_LINE "an instruction"
%token ADDRESS_SIZE ".address_size" ALIAS ".alias" ALIGN ".align" ATTRIBUTE ".attribute"
%token BRANCHTARGETS ".branchtargets" CALLPROTOTYPE ".callprototype" CALLTARGETS ".calltargets"
%token FILE ".file" LOC ".loc" PRAGMA ".pragma" PTR ".ptr" SECTION ".section" TARGET ".target" VERSION ".version"

/* A pragma after a function's header belongs to it, though a prototype needs no semicolon. */
%precedence NO_PRAGMA
%precedence PRAGMA

%right '?' ':'
%left EITHER
%left BOTH
%left '|'
%left '^'
%left '&'
%left EQUALITY
%left '<' '>' ORDER
%left SHIFT
%left '+' '-'
%left '*' '/' '%'
%precedence UNARY

%%

module: version target items;
version: VERSION FLOAT                      { ptx_set_version(parser, $2); };
target
    : TARGET NAME                           { ptx_add_target(parser, $2); }
    | target ',' NAME                       { ptx_add_target(parser, $3); };

items: %empty | items item;
item
    : target
    | ADDRESS_SIZE INTEGER                  { ptx_set_address_size(parser, $2); }
    | ALIAS NAME ',' NAME ';'               { ptx_add_alias(parser, $2, $4); }
    | declaration | function | pragma | file | section | ';';

pragma: PRAGMA pragmas ';';
pragmas
    : STRING                                { ptx_add_pragma(parser, $1); }
    | pragmas ',' STRING                    { ptx_add_pragma(parser, $3); };

/* Variables */

declaration: space qualifiers declarators ';';
space
    : SPACE                                 { ptx_begin_declaration(parser, PTX_INTERNAL, $1); }
    | LINKAGE SPACE                         { ptx_begin_declaration(parser, (enum ptx_linkage)$1.bits, $2); }
    | ALIGN INTEGER SPACE                   { ptx_begin_declaration(parser, PTX_INTERNAL, $3); ptx_set_alignment(parser, $2); }
    | LINKAGE ALIGN INTEGER SPACE           { ptx_begin_declaration(parser, (enum ptx_linkage)$1.bits, $4); ptx_set_alignment(parser, $3); };
qualifiers: qualifier | qualifiers qualifier;
qualifier
    : TYPE                                  { ptx_set_type(parser, $1); }
    | VECTOR                                { parser->declaration.vector_length = (uint8_t)$1.bits; }
    | ALIGN INTEGER                         { ptx_set_alignment(parser, $2); }
    | PTR                                   { parser->declaration.is_pointer = true; }
    | SPACE                                 { ptx_set_pointee_space(parser, $1); }
    | attribute;
attribute: ATTRIBUTE '(' attributes ')';
attributes: attribute_name | attributes ',' attribute_name;
attribute_name
    : SUFFIX                                { ptx_set_attribute(parser, $1); }
    | SUFFIX '(' INTEGER ',' INTEGER ')'    { ptx_set_attribute(parser, $1); };

declarators: declarator | declarators ',' declarator;
declarator
    : array                                 { ptx_declare_name(parser, $1, false); }
    | NAME '<' INTEGER '>'                  { ptx_declare_numbered(parser, $1, $3); }
    | array '='                             { ptx_begin_initializer(parser, $1); }
      initializer                           { ptx_end_initializer(parser, $2.position, $4.position); };
any_name: NAME | CALL;
array
    : any_name                              { parser->declaration.dimension_count = 0; }
    | array '[' ']'                         { ptx_add_dimension(parser, $2.position, NULL); }
    | array '[' expression ']'              { ptx_add_dimension(parser, $2.position, &$3); };

initializer
    : expression                            { ptx_add_initial_value(parser, $1); }
    | open_initializer initializers '}'     { ptx_close_initializer(parser); $$ = $3; }
    | open_initializer '}'                  { ptx_close_initializer(parser); $$ = $2; };
open_initializer: '{'                       { ptx_open_initializer(parser, $1.position); };
initializers: element | initializers ',' element;
element: initializer | NAME '=' expression  { ptx_add_initial_field(parser, $1); };

/* Functions */

function
    : header                                { ptx_declare_function(parser, $1); }
    | header '{'                            { ptx_begin_function(parser, $1); }
      statements '}'                        { ptx_end_function(parser); };
header: function_kind signature             { $$ = $2; };
function_kind
    : FUNCTION                              { ptx_begin_header(parser, PTX_INTERNAL, $1.bits); }
    | LINKAGE FUNCTION                      { ptx_begin_header(parser, (enum ptx_linkage)$1.bits, $2.bits); }
    | function_kind attribute;
signature: parameter_list function_name parameter_list directives %prec NO_PRAGMA { $$ = $2; };
function_name: any_name                     { parser->in_results = false; };
parameter_list: %empty | '(' ')' | '(' parameters ')';
parameters: parameter | parameters ',' parameter;
parameter: space qualifiers array           { ptx_declare_parameter(parser, $3); };

directives: %empty | directives directive;
directive
    : SUFFIX                                { ptx_add_directive(parser, $1); }
    | SUFFIX numbers                        { ptx_add_directive(parser, $1); }
    | pragma;
numbers: number | numbers ',' number;
number: INTEGER                             { PTX_APPEND(&parser->scratch, parser->numbers, $1.bits); };

statements: %empty | statements statement;
statement
    : instruction
    | '@' NAME                              { ptx_set_guard(parser, &$2, false); } instruction
    | '@' '!' NAME                          { ptx_set_guard(parser, &$3, true); } instruction
    | NAME ':'                              { ptx_add_label(parser, $1); }
    | '{'                                   { if (!ptx_open_scope(parser, $1.position)) YYABORT; STATEMENT(OPEN); }
      statements '}'                        { ptx_close_scope(parser); STATEMENT(CLOSE); }
    | NAME ':' BRANCHTARGETS                { ptx_begin_targets(parser, $1); } branch_targets ';'
    | NAME ':' CALLTARGETS                  { ptx_begin_targets(parser, $1); } call_targets ';'
    | NAME ':' CALLPROTOTYPE                { ptx_begin_targets(parser, $1); ptx_begin_header(parser, PTX_INTERNAL, false); }
      signature ';'                         { ptx_end_prototype(parser); }
    | declaration | pragma | location | file | ';';

branch_targets: branch_target | branch_targets ',' branch_target;
branch_target
    : NAME                                  { ptx_add_branch_target(parser, $1, NULL); }
    | NAME '<' INTEGER '>'                  { ptx_add_branch_target(parser, $1, &$3); };
call_targets
    : NAME                                  { ptx_add_call_target(parser, $1); }
    | call_targets ',' NAME                 { ptx_add_call_target(parser, $3); };

/* Instructions. A list's value counts its operands, which wait on the parser's stack. */

instruction
    : PLAIN_LINE                            { ptx_add_plain_line(parser, $1.position); }
    | mnemonic ';'                          { ptx_end_instruction(parser, $2.position); }
    | mnemonic operands ';'                 { ptx_end_instruction(parser, $3.position); }
    | call call_operands ';'                { ptx_end_instruction(parser, $3.position); };
mnemonic
    : NAME                                  { parser->mnemonic = $1; }
    | mnemonic suffix                       { ptx_add_suffix(parser, $2); };
call
    : CALL                                  { parser->mnemonic = $1; }
    | call suffix                           { ptx_add_suffix(parser, $2); };
suffix: SUFFIX | TYPE | SPACE | VECTOR | LINKAGE | ALIAS;

operands: operand | operands ',' operand;
operand
    : expression                            { ptx_push_operand(parser, &$1); }
    | vector
    | vector '|' NAME                       { ptx_push_operand(parser, &$3); ptx_group_operands(parser, PTX_OPERAND_PAIR, $1.position, 2); }
    | address
    | address SUFFIX                        { ptx_add_suffix(parser, $2); };
vector: '{' scalars '}'                     { ptx_group_operands(parser, PTX_OPERAND_VECTOR, $1.position, $2.bits); };
scalars
    : expression                            { ptx_push_operand(parser, &$1); $$.bits = 1; }
    | scalars ',' expression                { ptx_push_operand(parser, &$3); $$.bits++; };
address
    : '[' scalars ']'                       { ptx_group_operands(parser, PTX_OPERAND_ADDRESS, $1.position, $2.bits); }
    | '[' scalars ',' vector ']'            { ptx_group_operands(parser, PTX_OPERAND_ADDRESS, $1.position, $2.bits + 1); };

call_operands: call_operand | call_operands ',' call_operand;
call_operand
    : any_name                              { ptx_push_operand(parser, &$1); }
    | '(' ')'                               { ptx_group_operands(parser, PTX_OPERAND_LIST, $1.position, 0); }
    | '(' arguments ')'                     { ptx_group_operands(parser, PTX_OPERAND_LIST, $1.position, $2.bits); };
arguments
    : argument                              { $$.bits = 1; }
    | arguments ',' argument                { $$.bits++; };
argument: vector | expression               { ptx_push_operand(parser, &$1); };

/* Expressions. Names take part too, which gives a+4, !p and d|p. */

expression
    : NAME | CALL | INTEGER | FLOAT
    | '(' expression ')'                    { $$ = $2; }
    | NAME '[' expression ']'               { $$ = ptx_element(parser, $1, $3); }
    | NAME '(' expression ')'               { $$ = ptx_apply(parser, $1, $3); }
    | INTEGER '(' expression ')'            { $$ = ptx_apply(parser, $1, $3); }
    | '(' TYPE ')' expression %prec UNARY   { $$ = ptx_cast(parser, $2, $4); }
    | sign expression %prec UNARY           { $$ = ptx_unary(parser, $1, $2); }
    | expression '*' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '/' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '%' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '+' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '-' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression SHIFT expression           { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '<' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '>' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression ORDER expression           { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression EQUALITY expression        { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '&' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '^' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '|' expression             { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression BOTH expression            { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression EITHER expression          { $$ = ptx_binary(parser, $1, $2, $3); }
    | expression '?' expression ':' expression { $$ = ptx_choose(parser, $1, $3, $5); };
sign: '+' | '-' | '!' | '~';

/* Debug information */

file
    : FILE INTEGER STRING file_details      { ptx_add_file(parser, $2, $3); };
file_details: %empty | ',' INTEGER | ',' INTEGER ',' INTEGER;

location
    : LOC INTEGER INTEGER INTEGER           { ptx_add_location(parser, ptx_read_place(parser, $2, $3, $4), NULL, NULL); }
    | LOC INTEGER INTEGER INTEGER ',' NAME reference ',' NAME INTEGER INTEGER INTEGER {
        if (strcmp($6.word->text, "function_name") || strcmp($9.word->text, "inlined_at"))
            ptx_error(parser, $6.position, "expected 'function_name LABEL, inlined_at FILE LINE COLUMN'");
        struct ptx_place call = ptx_read_place(parser, $10, $11, $12);
        ptx_add_location(parser, ptx_read_place(parser, $2, $3, $4), &$7, &call);
    };

section: SECTION label '{' section_lines '}' { ptx_end_section(parser, $2); };
section_lines
    : %empty
    | section_lines NAME ':'                { ptx_add_section_label(parser, $2); }
    | section_lines data;
data
    : TYPE                                  { ptx_set_datum_type(parser, $1); } datum
    | data ',' datum;
datum
    : INTEGER                               { ptx_add_datum(parser, &$1, NULL); }
    | '-' INTEGER                           { $2.bits = -$2.bits; ptx_add_datum(parser, &$2, NULL); }
    | reference                             { ptx_add_datum(parser, &$1, NULL); }
    | label '-' label                       { ptx_add_datum(parser, &$1, $3.word); };
reference: label | label '+' INTEGER        { $$.bits = $3.bits; };
label: NAME | SUFFIX;

%%

char *ptx_yyget_text(void *scanner);
int ptx_yyget_leng(void *scanner);

static struct ptx_position token_position(void *scanner, const struct ptx_parser *parser) {
    return (struct ptx_position){parser->line, (uint32_t)(ptx_yyget_text(scanner) - parser->module->source.text)};
}

/* Bison calls this only when its stack is full. */
static void yyerror(void *scanner, struct ptx_parser *parser, const char *message) {
    (void)message;
    ptx_error(parser, token_position(scanner, parser), "this is nested too deeply: the limit is about %d levels",
              PTX_MOST_PARSER_DEPTH);
}

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner, struct ptx_parser *parser) {
    enum { MOST_EXPECTED = 4, LONGEST_SHOWN = 60 };
    yysymbol_kind_t expected[MOST_EXPECTED];
    int count = yypcontext_expected_tokens(context, expected, MOST_EXPECTED);
    char hint[128] = "";
    for (int i = 0, used = 0; i < count; i++)
        used += snprintf(hint + used, sizeof hint - used, "%s%s", !i ? "; expected " : i + 1 < count ? ", " : " or ",
                         yysymbol_name(expected[i]));

    struct ptx_position position = token_position(scanner, parser);
    const char *text = ptx_yyget_text(scanner);
    int length = ptx_yyget_leng(scanner);
    /* A plain line begins with the end of the line before. Only its first word is at fault. */
    if (yypcontext_token(context) == YYSYMBOL_PLAIN_LINE) {
        size_t blanks = strspn(text, "\n\t ");
        text += blanks;
        position.offset += (uint32_t)blanks;
        length = (int)strcspn(text, "\t ");
        if (parser->mnemonic.word) snprintf(hint, sizeof hint, "; the line before needs a ';'");
    }
    if (count == 1 && expected[0] == YYSYMBOL_VERSION)
        ptx_error(parser, position, "this is not PTX, which begins with a .version directive");
    else if (yypcontext_token(context) == YYSYMBOL_YYEOF)
        ptx_error(parser, position, "the text ends too early%s", hint);
    else
        ptx_error(parser, position, "unexpected '%.*s'%s", length < LONGEST_SHOWN ? length : LONGEST_SHOWN,
                  text, hint);
    return 0;
}
