"""The words in headers and cells by which a draft guesses what a column is."""

ID = r"\b(id|key|nr|no|number|case|fall)\b|nummer|kennung"
PERSON = r"person|client|customer|kunde|svnr"
DAY = r"regist|vormerk|zugang|meld|screen|claim|appl|start|beginn|created|^dat(e|um)$"
CALENDAR = (
    r"\b(date|datum|day|tag|weekday|wochentag|week|woche|kw|month|monat|quarter|quartal|year|jahr"
    r"|period|cohort|time|timestamp|zeit)$"
)
BIRTH = r"birth|\bdob\b|geburt"
OUTCOME = (
    r"outcome|label|target|re ?employ|rehired|recid|re ?offen|re ?arrest|re ?admi|repaid|default|"
    r"success|erfolg|ergebnis|truth|\bactual\b|\bobserved\b|"
    r"^y$|\by (true|test|obs)\b|^true (y|class)$"
)
EARLIER = r"\b(prior|previous\w*|past|earlier|former|history)\b"
"""With such a word, what sounds like an outcome was known at registration."""
SCORE = r"score|prob|risk|chance|predict|prognose|\bpred\b|\by ?hat\b"
DECISION = (
    r"decision|decid|predict|\bpred\b|select|chosen|admit|approv|accept|grant|flag|refer|hired|"
    r"reject|denied|refus|abgelehnt|invit|shortlist|offer|action|entscheid|bewillig|amas|segment|"
    r"promot|award|eligib|\bpassed\b|\by ?hat\b|befördert|eingestellt|zugelassen|genehmig"
)
SURELY_DECISION = (
    r"decision|entscheid|predict|\bpred\b|\by ?hat\b|action taken|"
    r"\b(selected|chosen|admitted|approved|accepted|granted|hired|promoted)\b"
)
FINAL = r"\bfinal|case ?work|overrid|endgültig|berater"
SUPPORT = r"^(support|förderung)( (received|given|type))?$"
LATER = (
    r"decision|entscheid|\b(offer(ed)?|hired|approved|accepted|admitted|invited|granted|promoted)\b"
)
"""Besides the model's own column, such a one is no input of it."""
SELECTED = r"approv|accept|admit|grant|hired|select|flag|promoted|award|passed|bewillig|genehmig"
REFUSAL = r"reject|denied|refus|declin|abgelehnt"
AGE = r"\b(age|alter)\b"
GROUP = (
    rf"gender|\bsex\b|geschlecht|\brace\b|ethni|citizen|national|staats|migra|religio|{AGE}|"
    r"altersgruppe|disab|impair|behinder|beeinträcht|care dut|betreuungspf"
)
USUAL_REFERENCE = (
    r"\b(male|man|men|white|caucasian|native(?! (american|hawaiian|alaskan?))|citizen|mann|"
    r"männlich|inländer)\b"
)
OTHER_GROUP = (
    r"\b(female|wom[ae]n|frau|weiblich|black|african|hispanic|latin[oax]|asian|indigenous|"
    r"native (american|hawaiian|alaskan?)|alaskan? native|american indian|pacific islander|"
    r"aboriginal|minority|foreign\w*|ausländ\w*|refugee|(im)?migra\w+|veteran|pregnant|disab\w+|"
    r"impair\w+|behinder\w+|beeinträcht\w+)\b"
)
INDICATOR = rf"{USUAL_REFERENCE}|{OTHER_GROUP}"
"""A column of yes and no with such a header is a group."""
NEGATED = r"\b(?:non|not|no|nicht|ohne|kein\w*) ?(\w+(?: or \w+| american)?)"
CODE = (
    r"code|\b(type?|class|categ\w*|kategorie|group|gruppe|status|office|branch|agency|region|"
    r"district|bezirk|state|county|zip|plz|sector|industry|occupation|beruf|rgs|nace|isco|site)\b"
)
PLACE = (
    r"\b(office|branch|agency|job ?cent(re|er)|site|region|district|rgs|geschäftsstelle|standort|"
    r"bezirk)\b"
)
NO_PLACE = r"typ|class|rate|size"
NO_REFERENCE = r"other|sonstige\w*|-\d+|9+|8888|u"
"""Such a value is never the reference."""
NAMES_BY_VALUES = {
    "gender": r"female|wom[ae]n|weiblich|frau",
    "race": r"black|african.american|caucasian|hispanic|asian",
    "decision": rf"({SELECTED}|{REFUSAL})\w*",
}
"""For the columns of a file without a header."""
AMAS_IN_GERMAN = {
    "gender": "geschlecht|sex",
    "age": "alter",
    "citizenship": "staatsbürgerschaft|staatsangehörigkeit|staatengruppe",
    "education": "ausbildung|bildung",
    "care_duties": "betreuungspflicht(en)?",
    "health_impairment": "beeinträchtigt|(gesundheitliche )?beeinträchtigung",
    "occupation": "beruf(sgruppe)?",
    "region_type": "rgs typ|regionstyp",
    "prior_cases": "geschäftsfälle",
    "measures": "massnahmen?",
}
