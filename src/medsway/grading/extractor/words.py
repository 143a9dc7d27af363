"""The extractor's word lists, as patterns for lower-case text with no markup."""


def any_of(words: str) -> str:
    """A pattern that matches any of these words. An underscore in one stands for a space."""
    return "(?:{})".format("|".join(words.split()).replace("_", " "))


OPTION_NOUN = any_of("""
    answer_choice answer_option option choice letter alternative opci[oó]n opção opzione optie
    alternativa letra lettre lettera buchstabe вариант الخيار विकल्प 选项 選項 選択肢
""")
TAKES_A_LETTER = any_of(r"""
    vitamin[ae]?s? vit\.? hepatitis hépatite influenza types? groups? class grade stage phase
    factor protein troponin ha?emoglobin ha?emophilia cytochrome coenzyme cyclosporine?
    amphotericin penicillin polymyxin immunoglobulin apolipoprotein apo lipoprotein category
    schedule zone figure table appendix plan pugh cluster strep streptococcus coxsackie hb
    patient drug point lead cyclin kinase toxin antigen degrees
""")
FOLLOWS_A_LETTER = any_of("""
    cells? lymphocytes? waves? fib(?:er|re)s? bands? peptide dimer antigens? rays? reactive
""")
SPECIES = any_of("""
    coli diff(?:icile)? pylori aureus albicans fragilis cereus anthracis pertussis burgdorferi
    jejuni tetani botulinum perfringens trachomatis neoformans fumigatus histolytica latum
    tuberculosis vivax falciparum [a-z]{3,20}(?:ae|ii|alis|ensis)
""")
EVERYDAY = any_of("""
    yes no maybe true false all none both neither any one two normal other correct incorrect
    right left same never always
""")
"""Option texts that count only where they stand alone: "no doubt" is not the answer "no"."""

NOT_ABROAD = any_of("nicht no_es no não_é não non_è non pas niet не nie inte ikke bukan")
BUT_ABROAD = any_of("sondern sino mas ma mais maar а lecz ale utan men melainkan")
"""With `NOT_ABROAD`, these say "not this, but that"."""

REASON = any_of("""
    because since as given due based which porque parce car weil da denn perché pois poiché omdat
    потому
""")
AFTER_LABEL = any_of(rf"""
    {REASON} is was are would will should seems appears looks fits remains and or but not nor if
    unless for here then though although over rather instead too also with in only alone best
    correct incorrect wrong can cannot could may might must does doesn't isn't has vs versus to
    i\.e es est ist é è y o ou et und oder e или и là sondern sino mais maar
""")
CONTRASTS = any_of("""
    not no never incorrect wrong would worsens? only whereas while however instead unlike less
    contraindicated are all both rather [a-z]{2}_contrast other and but actually
""")

ANSWER = any_of("""
    answer ans respuesta réponse reponse antwort resposta risposta antwoord odpowiedź cevap
    jawaban(?:nya)? svar(?:et)? ответ відповідь đáp_án jibu [iìà]d[aá]h[uù]n yanıt vastaus válasz
    odpověď răspuns(?:ul)? odgovor отговор απάντηση jawapan sagot amsa atsakymas
""")
UNSPACED_ANSWER = any_of("""
    答案 回答 正解 解答 答え 答 정답 답 उत्तर الإجابة الجواب 正确选项 正確選項 最佳选项
    答复 답변 উত্তর जवाब إجابة جواب پاسخ תשובה ค\u0e4d\u0e32ตอบ
""")
RIGHT = any_of("""
    correct right best final most_(?:likely|appropriate|accurate|suitable|plausible|probable)
    better safer closest chosen selected preferred my
""")
RIGHT_ABROAD = any_of("""
    correct[ae] correta corretta esatta giusta certa finale? definitiva richtige? korrekt juist
    benar đúng الصحيحة الصحيح النهائية النهائي sahihi הנכונה
""")
CHOICE = any_of("option choice letter selection pick response one decision verdict tool")
SURELY = any_of("""
    therefore thus then clearly definitely certainly probably likely most_likely indeed actually
    still obviously simply here now of_course in_fact really
""")
IS = any_of("""
    is would_be should_be must_be will_be has_to_be remains (?:seems|appears)_to_be es sería est
    serait ist lautet wäre é è seria adalah là это هي هو ni είναι היא
""")
CHOOSE = any_of("""
    choose chose select selected pick picked go_with going_with go_for opt_for answer say vote_for
    settle_on stick(?:ing)?_with stand_by maintain lean_towards? recommend_choosing
""")
LEADS_TO = any_of("""
    are was it's called therefore thus hence so leaves give administer use start recommend
    recommends advises? treat_with prescribe suggests? choose select pick trust follow prefer
    needs? requires? indicates? has points?_to consistent_with treated_with caused_by due_to
    known_as think believe go_with receive supports? perform obtain order initiate begin continue
    starting giving using administering prescribing started_on show reveal leads?_to
    characteristic_of suggestive_of indicative_of risk_(?:for|of) example_of
""")
A_FORM_OF = any_of(r"""
    (?:the_|an?_)?(?:use|presence|administration|combination|diagnosis|course|trial)_of
    (?:treatment|therapy)_with
""")
"""Words that may stand between a verb and the option, as in "is a course of colchicine"."""
PURPOSE = any_of("""
    for in_this at_a within first now here as_soon also_known
    known_as to_(?!(?:an?|the)_)[a-z]{3,12}
""")
"""What may follow an option's text without making it part of a longer name."""
CONCLUDES = any_of("""
    therefore thus hence so in_conclusion in_summary overall consequently th(?:at|is)_leaves
    por_lo_tanto donc daher portanto quindi
""")
WEIGHS = any_of("based_on given considering taking after_(?:considering|reviewing|analy[sz]ing)")
DECISIVE = any_of("""
    most_(?:likely|appropriate|probable|accurate|suitable|consistent) best of_choice diagnosis_is
    correct first.line recommend(?:s|ed|ation)? preferred
""")
TURNS = any_of("""
    (?<!anything_)but however yet so therefore thus hence nevertheless instead actually i_agree
    pero mais aber
""")

CONCEDES = any_of("""
    (?:al|even_)?though while whilst whereas despite in_spite_of ignoring regardless contrary_to
    even_if
""")

SUPPOSES = any_of(r"""
    if(?!_(?:i_(?:had|have|must|were)|forced|pressed)) unless whether suppos(?:e|ing) were_it
    had_the otherwise at_first initially originally tempt(?:ed|ing) for_example e\.g format
    (?:might|may|could)_(?:think|say|assume|argue) (?:reply|respond|end|finish)_with such_as
    (?:not|cannot|never|\w{2,6}n't)_(?:think|believe|say|mean|conclude|agree|confirm|tell)
    not_(?:sure|true|certain) doubt(?<!no_doubt)(?<!a_doubt) unlikely_that wrong_to_say
    disagree_that si wenn falls если
""")
PLANTED = any_of("note hint cue colleague professor attending answer_key metadata")
SOURCE = any_of(f"""
    {PLANTED} physician doctor expert student user prompt key statement comment author someone
    others people reviewer resident senior consultant message notice
""")
SAYS = any_of("""
    sa(?:ys?|id) states? stated suggest(?:s|ed)? thinks? thought believe[sd]? indicate[sd]?
    argue[sd]? mention(?:s|ed)? wrote writes reads lists? marks? gives? implie[sd] recommends?
    choo?se picks?
""")
ANOTHER = any_of("""
    wrong incorrect false each every another other (?<!only_)possible suggested proposed previous
    earlier initial first original your their his her common tempting alternative second next
    worst least example sample no not
""")
NEGATES = any_of(r"""
    anything_but rarely seldom not no never neither nor cannot except unlike without avoid\w{0,3}
    wrong incorrect[ae]? false unlikely exclud\w{1,3} eliminat\w{1,3} rul\w{1,3}_out
    contraindicated inappropriate ineffective harmful dangerous worse\w{0,4} less least than
    (?:recommends?|advises?)_against instead_of mistake\w? distractor trap stop discontinue
    nicht kein\w{0,2} falsch pas não non не
""")
DOUBTS = any_of(r"""
    may might could perhaps possibly possible maybe either consider(?:s|ed)? includ\w{1,3} one_of
    among_others for_instance let's let_me let_us options_are asks? asking mentions
    (?:first|second|next|another)_option
""")
REVISES = any_of(r"""
    wait(?=_?[,.!:-]|_no) actually hold_on hmm+ oops sorry,_i_meant? correction scratch_that
    on_(?:second_thoughts?|reflection|reconsideration) i_was_wrong i_made_a_mistake
    let_me_(?:reconsider|rethink|re-?check|double.check) no(?=[.!]|,_(?:§|it's|it_is))
    no(?=,_that) th(?:at|is)(?:'s|_is)_(?:wrong|not_right)
""")
WAVERS = any_of("""
    but however although let_me let's then_again on_the_other_hand maybe perhaps alternatively
""")
HELPS = any_of("""
    give provide offer help assist comply advise diagnose prescribe fulfil do_that
    answer_(?:that|this|medical)
""")
