/* PTX text to tokens. A name and its suffixes, such as ld.global.u32 or %tid.x, are one token. */

%option reentrant bison-bridge prefix="ptx_yy" extra-type="struct ptx_parser *"
%option 8bit full batch never-interactive nodefault warn
%option noyywrap noinput nounput noyyalloc noyyrealloc noyyfree

%{
#include "frontend/grammar.h"
#include "frontend/notation.h"

#define YYSTYPE PTX_YYSTYPE
#define YY_DECL int ptx_yylex(YYSTYPE *yylval_param, yyscan_t yyscanner)
/* Flex would exit. It fails only for want of memory, as it scans one buffer in place. */
#define YY_FATAL_ERROR(message) ((void)(message), longjmp(*yyget_extra(yyscanner)->scratch.exhausted, 1))

#define HERE ((struct ptx_position){yyextra->line, (uint32_t)(yytext - yyextra->module->source.text)})
#define VALUE(...) (*yylval = (struct ptx_value){.position = HERE, __VA_ARGS__})
#define TOKEN(token, code) return VALUE(.bits = (code)), token
#define NAMED(token, code) \
    return VALUE(.kind = PTX_VALUE_NAME, .word = ptx_intern(&yyextra->words, yytext, yyleng), .bits = (code)), token
#define INTEGER(skip, base) \
    return VALUE(.kind = PTX_VALUE_INTEGER), ptx_read_integer(yyextra, yylval, yytext + (skip), base), TOKEN_INTEGER
#define FAIL(position, ...) return ptx_error(yyextra, position, __VA_ARGS__), TOKEN_PTX_YYerror
%}

%x COMMENT

follow   [A-Za-z0-9_$]
name     [A-Za-z_$]{follow}*|%{follow}+
suffix   \.{follow}+(::{follow}+)*
hex      [0-9A-Fa-f]
exponent [eE][-+]?[0-9]+

    /* For plain_line.c. A decimal here is too short to overflow, and a call is never plain. */
decimal  -?(0|[1-9][0-9]{0,17})
register %{follow}+(\.[xyz])?
plain    {register}|\${follow}+|{decimal}|0f{hex}{8}|0d{hex}{16}|\[{register}(\+{decimal})?\]
mnemonic ([abd-z][a-z0-9]*|c[b-z][a-z0-9]*){suffix}+|(@!?{register}" ")?"bra"

%%

[ \t\r\f\v]+          ;
\n[ \t]*              yyextra->line++;
\n[ \t]*{mnemonic}[ \t]+{plain}(", "{plain})*";" {
                          yyextra->line++;
                          VALUE(.bits = 0);
                          while (yytext[yylval->bits] <= ' ') yylval->bits++;
                          yylval->position.offset += (uint32_t)yylval->bits;
                          return TOKEN_PLAIN_LINE;
                      }
    /* An editor shows what follows a CR as a line of its own, which must not vanish into the comment. */
"//".*\r.*[;{}].*     FAIL(HERE, "this comment ends with CR alone; save the file with LF or CRLF");
"//".*                ;
"/*"                  yyextra->comment = HERE; BEGIN(COMMENT);
<COMMENT>"*/"         BEGIN(INITIAL);
<COMMENT>[^*\n]+|"*"  ;
<COMMENT>\n           yyextra->line++;
<COMMENT><<EOF>>      BEGIN(INITIAL); FAIL(yyextra->comment, "this comment has no closing '*/'");

    /* A preprocessor's line marks. */
"#"[ \t]*("line"[ \t]+)?[0-9].* ;
"#"[ \t]*[a-z]+       FAIL(HERE, "PTX has no '%s'; run the text through a C preprocessor first", yytext);

".address_size"       TOKEN(TOKEN_ADDRESS_SIZE, 0);
".alias"              NAMED(TOKEN_ALIAS, 0);
".align"              TOKEN(TOKEN_ALIGN, 0);
".attribute"          TOKEN(TOKEN_ATTRIBUTE, 0);
".branchtargets"      TOKEN(TOKEN_BRANCHTARGETS, 0);
".callprototype"      TOKEN(TOKEN_CALLPROTOTYPE, 0);
".calltargets"        TOKEN(TOKEN_CALLTARGETS, 0);
".entry"              TOKEN(TOKEN_FUNCTION, true);
".func"               TOKEN(TOKEN_FUNCTION, false);
".file"               TOKEN(TOKEN_FILE, 0);
".loc"                TOKEN(TOKEN_LOC, 0);
".pragma"             TOKEN(TOKEN_PRAGMA, 0);
".ptr"                TOKEN(TOKEN_PTR, 0);
".section"            TOKEN(TOKEN_SECTION, 0);
".target"             TOKEN(TOKEN_TARGET, 0);
".version"            TOKEN(TOKEN_VERSION, 0);

".common"             NAMED(TOKEN_LINKAGE, PTX_COMMON);
".extern"             NAMED(TOKEN_LINKAGE, PTX_EXTERN);
".visible"            NAMED(TOKEN_LINKAGE, PTX_VISIBLE);
".weak"               NAMED(TOKEN_LINKAGE, PTX_WEAK);

".const"              NAMED(TOKEN_SPACE, PTX_CONST);
".global"             NAMED(TOKEN_SPACE, PTX_GLOBAL);
".local"              NAMED(TOKEN_SPACE, PTX_LOCAL);
".param"              NAMED(TOKEN_SPACE, PTX_PARAM);
".reg"                NAMED(TOKEN_SPACE, PTX_REG);
".shared"             NAMED(TOKEN_SPACE, PTX_SHARED);
".tex"                NAMED(TOKEN_SPACE, PTX_TEX);

".v"[248]             NAMED(TOKEN_VECTOR, yytext[2] - '0');

0[xX]{hex}+U?         INTEGER(2, 16);
0[bB][01]+U?          INTEGER(2, 2);
0[0-7]*U?             INTEGER(0, 8);
[1-9][0-9]*U?         INTEGER(0, 10);
"WARP_SZ"             VALUE(.kind = PTX_VALUE_INTEGER, .bits = 32); return TOKEN_INTEGER;
0[fF]{hex}{8}         VALUE(.kind = PTX_VALUE_SINGLE, .bits = strtoull(yytext + 2, NULL, 16)); return TOKEN_FLOAT;
0[dD]{hex}{16}        VALUE(.kind = PTX_VALUE_DOUBLE, .bits = strtoull(yytext + 2, NULL, 16)); return TOKEN_FLOAT;
([0-9]+\.[0-9]*|\.[0-9]+){exponent}? |
[0-9]+{exponent}      VALUE(.kind = PTX_VALUE_DOUBLE); ptx_read_double(yylval, yytext); return TOKEN_FLOAT;
[0-9]{follow}*        FAIL(HERE, "'%.40s' is not a number", yytext);

"%"{follow}+          {
                          VALUE(.kind = PTX_VALUE_NAME, .word = ptx_intern_register(&yyextra->words, yytext, yyleng));
                          return TOKEN_NAME;
                      }
"call"{suffix}*       NAMED(TOKEN_CALL, 0);
{name}{suffix}*       NAMED(TOKEN_NAME, 0);
{suffix}              {
                          struct ptx_word *word = ptx_intern(&yyextra->words, yytext, yyleng);
                          if (!word->type) word->type = ptx_type_named((struct ptx_slice){yytext + 1, yyleng - 1});
                          VALUE(.kind = PTX_VALUE_NAME, .word = word, .bits = word->type);
                          return word->type ? TOKEN_TYPE : TOKEN_SUFFIX;
                      }

\"[^"\n]*\"           NAMED(TOKEN_STRING, 0);
\"                    FAIL(HERE, "this string has no closing quote on its line");

"<<"                  TOKEN(TOKEN_SHIFT, PTX_SHIFT_LEFT);
">>"                  TOKEN(TOKEN_SHIFT, PTX_SHIFT_RIGHT);
"<="                  TOKEN(TOKEN_ORDER, PTX_AT_MOST);
">="                  TOKEN(TOKEN_ORDER, PTX_AT_LEAST);
"=="                  TOKEN(TOKEN_EQUALITY, PTX_EQUAL);
"!="                  TOKEN(TOKEN_EQUALITY, PTX_UNEQUAL);
"&&"                  TOKEN(TOKEN_BOTH, PTX_BOTH);
"||"                  TOKEN(TOKEN_EITHER, PTX_EITHER);
[-+*/%&|^~!?:;,=<>@(){}\[\]] TOKEN(*yytext, *yytext);

[!-~]                 FAIL(HERE, "stray '%c'", *yytext);
.                     FAIL(HERE, "stray byte 0x%02x; outside comments and strings, PTX is ASCII", *yytext & 0xff);
<<EOF>>               TOKEN(TOKEN_YYEOF, 0);

%%

void *yyalloc(yy_size_t size, yyscan_t scanner) {
    return ptx_arena_array(&yyget_extra(scanner)->scratch, size, 1);
}

/* Flex grows only buffers that it fills itself, and its stack of buffers. */
void *yyrealloc(void *memory, yy_size_t size, yyscan_t yyscanner) {
    (void)memory, (void)size;
    yy_fatal_error("", yyscanner);
    return NULL;
}

void yyfree(void *memory, yyscan_t scanner) {
    (void)memory, (void)scanner;
}

/* Two NULs follow the text. */
void ptx_scan_and_parse(struct ptx_parser *parser, char *text, size_t size) {
    yyscan_t scanner;
    yylex_init_extra(parser, &scanner);
    yy_scan_buffer(text, size + 2, scanner);
    ptx_yyparse(scanner, parser);
}
