// Finds the passwords that no option or name announces, only what their command does with them.

#ifndef TRACERD_BASE_CREDENTIALS_SECRET_OPERANDS_H_
#define TRACERD_BASE_CREDENTIALS_SECRET_OPERANDS_H_

#include <string_view>

#include "base/credentials/script_words.h"
#include "base/credentials/secrets_in_text.h"

namespace tracerd {

// As in "htpasswd -b FILE USER X", "sqlplus scott/X@db" and SQL's "IDENTIFIED BY X".
void FindSecretOperands(const Words& words, Secrets* secrets);

// As in "echo X | sudo -S" and "sudo -S <<< X".
void FindPipedPasswords(std::string_view script, Secrets* secrets);

}  // namespace tracerd

#endif  // TRACERD_BASE_CREDENTIALS_SECRET_OPERANDS_H_
