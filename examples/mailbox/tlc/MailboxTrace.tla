---------------------------- MODULE MailboxTrace ----------------------------
(* What TLC needs to check the same log. Only compare.sh uses it.            *)
EXTENDS Mailbox, Json, TLC
VARIABLE line

Log == ndJsonDeserialize("log.jsonl")

TraceInit == Init /\ line = 1

TraceNext == /\ line <= Len(Log)
             /\ line' = line + 1
             /\ LET entry == Log[line]
                IN /\ \/ entry.action = "Send" /\ Send(entry.args.s)
                      \/ entry.action = "Deliver" /\ Deliver
                   /\ sent' = entry.state.sent
                   /\ delivered' = entry.state.delivered

Accepted == TLCGet("stats").diameter = Len(Log) + 1
=============================================================================
